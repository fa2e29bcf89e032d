"""Reading parts of a survey's FITS tiles, any of which may be larger than memory."""

import math
import mmap
import os
import sys
import tempfile
import threading
from collections import OrderedDict
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from talktag.images.fits_files import BLOCK, UNPACKERS, ScienceImage, as_flux, open_fits, plane_place, science_units
from talktag.images.sizes import Plane
from talktag.images.sky import NO_WCS, SkyGrid
from talktag.images.usable import BadImage, as_bad_image

MOST_OPEN = 64
MOST_UNPACKED = 4 << 30  # bytes of temporary files, besides the latest tile's
MOST_RESIDENT = 128 << 20  # bytes of all tiles that count as the process's memory
BAND = 64  # rows; they are unpacked, and counted as resident, together
# What a cutout's header keeps of its tile's.
DESCRIPTION = ("BUNIT", "BTYPE", "TELESCOP", "INSTRUME", "FILTER", "RESTFRQ", "MAGZP")
CUT_SHORT = "the file is cut short"
_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


class Tile:
    """One plane of one image in a file. It holds only what the header says, so that thousands can be kept."""

    def __init__(self, path: str, extension: int, image: ScienceImage, grid: SkyGrid, plane: Plane) -> None:
        self.path, self.extension, self.grid = path, extension, grid
        self.height, self.width = image.shape
        header, place, self.index = image.unit.header, image.unit.fileinfo(), image.plane_index(plane)
        self.compressed, self.tile_compressed = bool(place["file"].compression), hasattr(image.unit, "compression_type")
        if place["file"].compression in ("zip", "lzw"):
            raise BadImage("only gzip, bzip2 and xz are unpacked; unpack it yourself")
        if not self.compressed and place["file"].size <= place["datLoc"] + place["datSpan"] - BLOCK:
            raise BadImage(CUT_SHORT)
        self.stored = np.dtype(_STORED[header["BITPIX"]])
        self.size = math.prod(image.shape) * self.stored.itemsize
        self.offset = place["datLoc"] + self.index * self.size
        self._scale, self._zero = float(header.get("BSCALE", 1)), float(header.get("BZERO", 0))
        self._blank = header.get("BLANK") if header["BITPIX"] > 0 else None
        self._asinh = image.asinh()
        self.description, self.beam = image.cards(*DESCRIPTION), image.beam(self.index)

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
        return as_flux(window, self._asinh)

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The values of single pixels before `as_flux`, which should lie in nearby rows."""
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
        self._files = ExitStack()
        self._stream: IO[bytes] = self._files.enter_context(Path(tile.path).open("rb"))  # noqa: SIM115
        offset = 0 if tile.compressed or tile.tile_compressed else tile.offset
        if tile.compressed:
            # Only this tile's part of the file, unless astropy has to find its way in it.
            self._decompress(*((0, sys.maxsize) if tile.tile_compressed else (tile.offset, tile.size)))
        if tile.tile_compressed:
            self._unit = open_fits(self._stream, do_not_scale_image_data=True, memmap=False)[tile.extension]
            self._packed, self._plane = set(range(0, tile.height, BAND)), plane_place(self._unit.shape, tile.index)
            self._stream = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._stream.truncate(tile.size)
        if os.fstat(self._stream.fileno()).st_size < offset + tile.size:
            raise BadImage(CUT_SHORT)
        self.map = mmap.mmap(self._stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.array = np.ndarray((tile.height, tile.width), tile.stored, self.map, offset)

    def __del__(self) -> None:
        with suppress(OSError):  # a write that failed, which has been reported, is tried again
            self._files.close()

    def _decompress(self, start: int, size: int) -> None:
        unpacker = UNPACKERS[os.pread(self._stream.fileno(), 2, 0)]
        with unpacker(self._stream) as packed, tempfile.TemporaryFile() as plain:
            packed.seek(start)
            while piece := packed.read(min(2**16, size - self.unpacked_bytes)):
                self.unpacked_bytes += plain.write(piece)
            plain.seek(0)
            self._stream = self._files.enter_context(os.fdopen(os.dup(plain.fileno()), "rb"))

    def unpack(self, bands: range) -> None:
        for start in sorted(self._packed.intersection(bands)):
            band = self._unit.section[(*self._plane, slice(start, start + BAND))]
            self._stream.seek(start * self.array.strides[0])
            self.unpacked_bytes += self._stream.write(band.astype(self.array.dtype).tobytes())
            self._stream.flush()
            self._packed.remove(start)


_tiles: dict[tuple[str, Plane], tuple[tuple[int, ...], dict[int, Tile]]] = {}
_open: OrderedDict[Tile, _OpenTile] = OrderedDict()
_lock = threading.Lock()


def tiles_in(path: str, plane: Plane = None) -> dict[int, Tile]:
    """By extension, as the file is now; or BadImage."""
    with as_bad_image(path):
        status = Path(path).stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        with _lock:
            if (path, plane) not in _tiles or _tiles[path, plane][0] != version:
                _tiles[path, plane] = version, _read_tiles(path, plane)
            return _tiles[path, plane][1]


def tile_at(path: str, plane: Plane = None, extension: int | None = None) -> Tile:
    """By default the file's first."""
    tiles = tiles_in(path, plane)
    if not (tile := tiles.get(next(iter(tiles)) if extension is None else extension)):
        raise BadImage(f"its extension {extension} is no longer a tile")
    return tile


def _read_tiles(path: str, plane: Plane) -> dict[int, Tile]:
    tiles: dict[int, Tile] = {}
    with open_fits(path, do_not_scale_image_data=True) as units:
        for unit in science_units(units):
            if tiles and sum(length > 1 for length in unit.shape) < 2:
                continue
            extension, image = units.index(unit), ScienceImage(units, unit)
            try:
                with as_bad_image(path):
                    grid = image.grid(strict=True)
            except BadImage as error:
                if str(error) == NO_WCS:  # such as a thumbnail
                    continue
                raise BadImage(f"in extension {extension}, " * bool(extension) + str(error)) from error
            if not any(_same_sky(tile, grid, image.shape) for tile in tiles.values()):
                tiles[extension] = Tile(path, extension, image, grid, plane)
    if not tiles:
        raise BadImage(NO_WCS)
    return tiles


def _same_sky(tile: Tile, grid: SkyGrid, shape: tuple[int, ...]) -> bool:
    """Then it is another band, a model or a preview, and must not stand in for the tile."""
    shares = np.array([[0.5, 0.5], [0.3, 0.3], [0.7, 0.3]])
    there = tile.grid.pixels(grid.directions(shares * shape[::-1] - 0.5))
    return bool((np.abs(there + 0.5 - shares * (tile.width, tile.height)) < 1 + grid.scale / tile.grid.scale).all())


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
