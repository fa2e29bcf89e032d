"""Finding the picture in a FITS file."""

import gzip
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from talktag.images.repair import source_place
from talktag.images.sky import SkyGrid, angles
from talktag.images.usable import BadImage, as_bad_image, require_size

if TYPE_CHECKING:
    from astropy.io import fits

# Some writers misplace the first card's `=`.
FIRST_CARD = re.compile(rb"SIMPLE *= *T")
BLOCK = 2880  # bytes
_HEADER = re.compile(rb"(?:.{80})+?END {77}", re.DOTALL)
_SCIENCE = re.compile(r"SCI(ENCE)?|IMAGE|FLUX|DATA")
_ANCILLARY = re.compile(
    r"(WE?I?G?H?T|VAR(IANCE)?|ERR(OR)?|SIGMA|RMS|NOISE|UNC(ERT(AINTY)?)?|STD(DEV)?|STAT|MA?SK|DQ|BPM|FLAG|QUAL(ITY)?"
    r"|EXP(OSURE|TIME)?|COV(ERAGE)?|CTX|CONTEXT|PSF|BKG|BACKGROUND)S?[ _.-]?(MAP|IMAGE)?[ _.-]?\d*$"
)


class _Gzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except OSError as error:  # astropy would take it for the end of the file, even if the disk has failed
            raise RuntimeError(error) from error


def open_fits(file: str | IO[bytes], **options: bool) -> "fits.HDUList":
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    warnings.filterwarnings("ignore", category=AstropyWarning)  # survey headers are rarely to the standard
    if not isinstance(file, str):
        return fits.open(file, **options)
    with Path(file).open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return fits.open(_Gzip(file) if gzipped else file, **options)


def header_bytes(unit: "fits.ImageHDU") -> bytes:
    return unit.header.tostring().encode("ascii", "replace")


@dataclass(frozen=True)
class FitsPicture:
    """The picture in a FITS file. Its pixels and its WCS are read only if they are asked for."""

    axes: dict[int, int]
    numbers: "Mapping[str, float] | fits.Header"
    header: Callable[[], bytes]
    values: Callable[[], np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values())

    @property
    def reference(self) -> tuple[float, float] | None:
        """How far down and across the reference pixel lies."""
        row, column = (self.numbers.get(f"CRPIX{axis}") for axis in self.axes)
        if isinstance(row, int | float) and isinstance(column, int | float):
            return self.shape[0] - row + 0.5, column - 0.5
        return None

    def plane(self) -> np.ndarray:
        """Top row first."""
        require_size(math.prod(self.shape))
        return np.array(self.values(), np.float64).reshape(self.shape)[::-1]

    def grid(self) -> SkyGrid | None:
        with suppress(BadImage), as_bad_image():  # a picture is of use without its WCS
            return SkyGrid(self.header(), sorted(self.axes))
        return None

    def position(self) -> tuple[float, float] | None:
        """Of its subject, in ICRS degrees."""
        if not (grid := self.grid()):
            return None
        down, across = source_place(self.shape, self.reference)
        ra, dec = angles(grid.directions(np.array([[across - 0.5, self.shape[0] - down - 0.5]]))[0])
        return (float(ra), float(dec)) if np.isfinite(dec) else None


@contextmanager
def fits_picture(content: bytes) -> Iterator[FitsPicture]:
    if plain := _plain_picture(content):
        yield plain
        return
    with open_fits(io.BytesIO(b"SIMPLE  =                    T".ljust(80) + content[80:])) as units:
        unit = science_unit(units)
        yield FitsPicture(long_axes(unit.shape), unit.header, lambda: header_bytes(unit), lambda: unit.data)


def _plain_picture(content: bytes) -> FitsPicture | None:
    """The usual cutout is one unnamed array of floats. Astropy takes longer to open it than a network to tag it."""
    if not (header := _HEADER.match(content)):
        return None
    keys = np.frombuffer(header[0], "S8")[::10].tolist()
    numbers: dict[str, float] = {}
    try:
        for place, key in enumerate(keys):
            if key.startswith((b"EXTNAME", b"EXTTYPE", b"HDUCLAS2", b"GROUPS")):
                return None
            if key.startswith((b"BITPIX", b"NAXIS", b"CRPIX", b"BSCALE", b"BZERO")):
                value = content[80 * place + 8 : 80 * place + 80].removeprefix(b"= ").partition(b"/")[0]
                numbers.setdefault(key.decode().rstrip(), float(value))
        shape = tuple(int(numbers[f"NAXIS{axis}"]) for axis in range(int(numbers["NAXIS"]), 0, -1))
        stored = np.dtype({-32.0: ">f4", -64.0: ">f8"}[numbers["BITPIX"]])
    except (KeyError, ValueError):
        return None
    start, count = -(-header.end() // BLOCK) * BLOCK, math.prod(shape)
    alone = 0 <= len(content) - start - count * stored.itemsize < BLOCK
    if not alone or len(shape) < 2 or min(shape) < 1 or (numbers.get("BSCALE", 1), numbers.get("BZERO", 0)) != (1, 0):
        return None
    return FitsPicture(long_axes(shape), numbers, header.group, lambda: np.frombuffer(content, stored, count, start))


def long_axes(shape: tuple[int, ...]) -> dict[int, int]:
    """The height and the width, each under its number in the header."""
    axes = {len(shape) - place: length for place, length in enumerate(shape) if length > 1}
    if len(axes) != 2:
        raise BadImage(f"a {'cube' if len(axes) > 2 else 'line'} of shape {shape}; give one plane or a moment map")
    return axes


def science_unit(units: "fits.HDUList") -> "fits.ImageHDU":
    """The image that is named as the science one, or else the first that is no weight, variance or mask."""
    images = [unit for unit in units if unit.is_image and len(unit.shape) >= 2 and all(unit.shape)]
    if not images:
        raise BadImage("a FITS file with no image")
    labels = [[str(unit.header.get(key, "")).upper() for key in ("EXTNAME", "EXTTYPE", "HDUCLAS2")] for unit in images]
    pictures = [unit for unit, own in zip(images, labels, strict=True) if not any(map(_ANCILLARY.search, own))]
    if not pictures:
        raise BadImage(f"a FITS file with no science image, only {' '.join(filter(None, labels[0]))}")
    return next((unit for unit in pictures if _SCIENCE.fullmatch(unit.name.upper())), pictures[0])
