"""Finding the picture in a FITS file."""

import io
import math
import re
import warnings
from typing import IO, TYPE_CHECKING

import numpy as np

from talktag.images.repair import source_place
from talktag.images.sky import SkyGrid, angles
from talktag.images.usable import BadImage, require_size

if TYPE_CHECKING:
    from astropy.io import fits

# Some writers misplace the first card's `=`.
FIRST_CARD = re.compile(rb"SIMPLE *= *T")
_SCIENCE = re.compile(r"SCI(ENCE)?|IMAGE|FLUX|DATA")
_ANCILLARY = re.compile(
    r"(WE?I?G?H?T|VAR(IANCE)?|ERR(OR)?|SIGMA|RMS|NOISE|UNC(ERT(AINTY)?)?|STD(DEV)?|STAT|MA?SK|DQ|BPM|FLAG|QUAL(ITY)?"
    r"|EXP(OSURE|TIME)?|COV(ERAGE)?|CTX|CONTEXT|PSF|BKG|BACKGROUND)S?[ _.-]?(MAP|IMAGE)?[ _.-]?\d*$"
)


def open_fits(file: str | IO[bytes], **options: bool) -> "fits.HDUList":
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    warnings.filterwarnings("ignore", category=AstropyWarning)  # survey headers are rarely to the standard
    return fits.open(file, **options)


def _opened(content: bytes) -> "fits.HDUList":
    return open_fits(io.BytesIO(b"SIMPLE  =                    T".ljust(80) + content[80:]))


def fits_plane(content: bytes) -> tuple[np.ndarray, tuple[float, float] | None, float]:
    """Top row first; how far down and across the reference pixel lies, if there is one; and degrees a pixel, or 0."""
    with _opened(content) as units:
        unit = science_unit(units)
        axes = long_axes(unit.shape)
        require_size(math.prod(unit.shape))
        plane = np.array(unit.data, np.float64).reshape(tuple(axes.values()))[::-1]
        grid = _grid(unit.header, axes)
        return plane, _reference(unit.header, axes), grid.scale if grid else 0


def fits_position(content: bytes) -> tuple[float, float] | None:
    """Of the picture's subject, in ICRS degrees."""
    with _opened(content) as units:
        unit = science_unit(units)
        axes = long_axes(unit.shape)
        if not (grid := _grid(unit.header, axes)):
            return None
        height, width = axes.values()
        down, across = source_place((height, width), _reference(unit.header, axes))
    ra, dec = angles(grid.directions(np.array([[across - 0.5, height - down - 0.5]]))[0])
    return (float(ra), float(dec)) if np.isfinite(dec) else None


def _grid(header: "fits.Header", axes: dict[int, int]) -> SkyGrid | None:
    try:
        return SkyGrid(header, sorted(axes))
    except Exception:  # a picture is of use without its WCS
        return None


def _reference(header: "fits.Header", axes: dict[int, int]) -> tuple[float, float] | None:
    row, column = (header.get(f"CRPIX{axis}") for axis in axes)
    if isinstance(row, int | float) and isinstance(column, int | float):
        return axes[max(axes)] - row + 0.5, column - 0.5
    return None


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
