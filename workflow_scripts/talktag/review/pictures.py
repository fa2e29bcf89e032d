"""A subject's image as a PNG, under a stretch."""

import io
from collections.abc import Callable

import numpy as np
from astropy.visualization import AsinhStretch, LogStretch, ZScaleInterval
from PIL import Image

from talktag.images.refs import ImageRef


def _above_sky(pixels: np.ndarray) -> np.ndarray:
    """Else a map's deepest hole sets the black level, and a steep stretch turns its sky grey."""
    floor = np.nanpercentile(pixels, 25)
    return ((pixels - floor) / (1 - floor)).clip(0) if floor < 0.5 else pixels


def _softened(pixels: np.ndarray) -> np.ndarray:
    """Linear for a picture that is already stretched, and the steeper the further a peak stands out of its sky."""
    lifted = _above_sky(pixels)
    return AsinhStretch(4 * np.nanpercentile(lifted, 90) or 0.1)(lifted)


STRETCHES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda pixels: pixels,
    "asinh": _softened,
    "sqrt": lambda pixels: np.sqrt(_above_sky(pixels)),
    "log": lambda pixels: LogStretch(300)(_above_sky(pixels)),
    "zscale": lambda pixels: ZScaleInterval(contrast=0.1)(pixels),
}
AUTO = "auto"


def png(image: ImageRef, kind: str, stretch: str, size: int) -> bytes:
    """No larger than `size`, and never enlarged. Raises BadImage."""
    pixels = image.pixels("white", repair=False) if kind == "picture" else image.pixels()
    if stretch == AUTO:
        stretch = "asinh" if kind == "radio" and len(pixels) == 1 else "linear"
    levels = (np.nan_to_num(STRETCHES[stretch](pixels)).clip(0, 1) * 255).round().astype(np.uint8)
    picture = Image.fromarray(levels[0] if len(levels) == 1 else levels.transpose(1, 2, 0))
    picture.thumbnail((size, size), Image.Resampling.LANCZOS)
    picture.save(buffer := io.BytesIO(), "PNG", compress_level=2)
    return buffer.getvalue()
