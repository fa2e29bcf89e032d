"""Reading parts of a survey's FITS tiles, any of which may be larger than memory."""

import bz2
import gzip
import mmap
import os
import shutil
import tempfile
import threading
from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from talktag.images.fits_files import BLOCK, header_bytes, long_axes, open_fits, science_unit
from talktag.images.sky import SkyGrid
from talktag.images.usable import BadImage, as_bad_image

if TYPE_CHECKING:
    from astropy.io import fits

MOST_OPEN = 64
MOST_UNPACKED = 4 << 30  # bytes of temporary files, besides the latest tile's
MOST_RESIDENT = 128 << 20  # bytes of all tiles that count as the process's memory
BAND = 64  # rows; they are unpacked, and counted as resident, together
# What a cutout's header keeps of its tile's.
DESCRIPTION = ("BUNIT", "BTYPE", "BMAJ", "BMIN", "BPA", "TELESCOP", "INSTRUME", "FILTER", "RESTFRQ", "MAGZP")
CUT_SHORT = "the file is cut short"
_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


class Tile:
    """One version of a file. It holds only what the header says, so that thousands can be kept."""

    def __init__(self, path: str, version: tuple[int, ...]) -> None:
        self.path, self.version = path, version
        with open_fits(path, do_not_scale_image_data=True) as units:
            unit = science_unit(units)
            header, axes = unit.header, long_axes(unit.shape)
            self.grid = SkyGrid(header_bytes(unit), sorted(axes))
            self.height, self.width = axes.values()
            place = unit.fileinfo()
            self.unit, self.offset = units.index(unit), place["datLoc"]
            if not place["file"].compression and place["file"].size <= self.offset + place["datSpan"] - BLOCK:
                raise BadImage(CUT_SHORT)
            self.tile_compressed = hasattr(unit, "compression_type")
            self.stored = np.dtype(_STORED[header["BITPIX"]])
            self._scale, self._zero = float(header.get("BSCALE", 1)), float(header.get("BZERO", 0))
            self._blank = header.get("BLANK") if header["BITPIX"] > 0 else None
            self.description = {key: header[key] for key in DESCRIPTION if key in header}

    @cached_property
    def circle(self) -> tuple[np.ndarray, float]:
        """A direction, and the length of a chord from it that reaches all of the tile."""
        steps = np.linspace(0, 1, 9)
        vectors = self.grid.directions(np.dstack(np.meshgrid(steps * self.width, steps * self.height)).reshape(-1, 2))
        if np.isnan(vectors).any():  # a map of the whole sky has corners that are nowhere
            return np.array([1.0, 0, 0]), 3.0
        centre = vectors[len(vectors) // 2]
        return centre, 1.1 * np.linalg.norm(vectors - centre, axis=1).max() + 2 * np.radians(self.grid.scale)

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        x, y = pixels[..., 0], pixels[..., 1]
        return (x >= -0.5) & (x < self.width - 0.5) & (y >= -0.5) & (y < self.height - 0.5)

    def window(self, left: int, bottom: int, right: int, top: int) -> np.ndarray:
        """Bottom row first, and NaN beyond the edges."""
        window = np.full((top - bottom, right - left), np.nan)
        x0, y0, x1, y1 = max(left, 0), max(bottom, 0), min(right, self.width), min(top, self.height)
        if x0 < x1 and y0 < y1:
            stored = _rows(self, y0, y1)[y0:y1, x0:x1]
            window[y0 - bottom : y1 - bottom, x0 - left : x1 - left] = self._values(stored)
        return window

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The values of single pixels, which should lie in nearby rows."""
        return self._values(_rows(self, int(y.min()), int(y.max()) + 1)[y, x])

    def _values(self, stored: np.ndarray) -> np.ndarray:
        values = stored if (self._scale, self._zero) == (1, 0) else stored.astype(float) * self._scale + self._zero
        return values if self._blank is None else np.where(stored == self._blank, np.nan, values)


class _OpenTile:
    """A tile's stored values as a memory map: of the file itself, or of a temporary one that it is unpacked into."""

    def __init__(self, tile: Tile) -> None:
        self.resident: set[int] = set()
        self.unpacked_bytes = 0
        self._packed: set[int] = set()
        size = tile.height * tile.width * tile.stored.itemsize
        stream = self._decompressed(tile.path)
        offset = 0 if tile.tile_compressed else tile.offset
        if tile.tile_compressed:
            self._unit: fits.CompImageHDU = open_fits(stream, do_not_scale_image_data=True, memmap=False)[tile.unit]
            self._packed = set(range(0, tile.height, BAND))
            self._files = [stream, stream := tempfile.TemporaryFile()]  # noqa: SIM115
            stream.truncate(size)
        else:
            self._files = []
        self._files.append(stream)
        if os.fstat(stream.fileno()).st_size < offset + size:
            raise BadImage(CUT_SHORT)
        self.map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.array = np.ndarray((tile.height, tile.width), tile.stored, self.map, offset)

    def __del__(self) -> None:
        for stream in getattr(self, "_files", ()):
            stream.close()

    def _decompressed(self, path: str) -> IO[bytes]:
        with Path(path).open("rb") as stream:
            magic = stream.read(2)
        if magic not in (b"\x1f\x8b", b"BZ"):
            return Path(path).open("rb")
        with bz2.open(path) if magic == b"BZ" else gzip.open(path) as packed, tempfile.TemporaryFile() as plain:
            shutil.copyfileobj(packed, plain)
            self.unpacked_bytes = plain.tell()
            plain.seek(0)
            return os.fdopen(os.dup(plain.fileno()), "rb")

    def unpack(self, bands: range) -> None:
        for start in sorted(self._packed.intersection(bands)):
            rows = next(axis for axis, length in enumerate(self._unit.shape) if length > 1)
            band = self._unit.section[(0,) * rows + (slice(start, start + BAND),)]
            self._files[-1].seek(start * self.array.strides[0])
            self.unpacked_bytes += self._files[-1].write(band.astype(self.array.dtype).tobytes())
            self._files[-1].flush()
            self._packed.remove(start)


_tiles: dict[str, Tile] = {}
_open: OrderedDict[Tile, _OpenTile] = OrderedDict()
_lock = threading.Lock()


def tile_at(path: str) -> Tile:
    """As the file is now, or BadImage."""
    with as_bad_image(path):
        status = Path(path).stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        with _lock:
            if path not in _tiles or _tiles[path].version != version:
                _tiles[path] = Tile(path, version)
            return _tiles[path]


def _rows(tile: Tile, start: int, stop: int) -> np.ndarray:
    """The whole tile as it is stored, of which only these rows may be read."""
    bands = range(start - start % BAND, stop, BAND)
    with _lock, as_bad_image(tile.path):
        if tile not in _open:
            while len(_open) >= MOST_OPEN or sum(each.unpacked_bytes for each in _open.values()) > MOST_UNPACKED:
                _open.popitem(last=False)
            _open[tile] = _OpenTile(tile)
        _open.move_to_end(tile)
        if not (opened := _open[tile]).resident.issuperset(bands):
            opened.unpack(bands)
            if sum(len(each.resident) * BAND * each.array.strides[0] for each in _open.values()) > MOST_RESIDENT:
                for each in _open.values():
                    each.map.madvise(mmap.MADV_DONTNEED)
                    each.resident.clear()
            opened.resident.update(bands)
        return opened.array


def _after_fork() -> None:
    """A child shares its parent's places in open files, and has none of its threads."""
    _open.clear()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork)
