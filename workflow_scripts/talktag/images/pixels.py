"""Decoding PNG, JPEG, TIFF and FITS files to pixels that mean the same whatever the format."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from talktag.files import limits
from talktag.images.field_of_view import at_field, is_near
from talktag.images.fits_files import FIRST_CARD, UNPACKERS, fits_picture
from talktag.images.repair import square_side, squared, without_artefacts
from talktag.images.usable import BadImage, as_bad_image, is_flat, require_content, require_size
from talktag.settings.sizes import Plane

# `require_size` applies our own limit, which is lower.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# The key of the text by which our own PNG files say that a legend lies below their square of sky.
LEGEND = "talktag legend"


def read_bytes(path: Path | str) -> bytes:
    with as_bad_image(path):
        if Path(path).stat().st_size <= limits.IMAGE_BYTES:
            content = Path(path).read_bytes()
            if unpacker := UNPACKERS.get(content[:2]):
                content = unpacker(io.BytesIO(content)).read(limits.IMAGE_BYTES + 1)
            if len(content) <= limits.IMAGE_BYTES:
                return content
    raise BadImage(f"over the limit of {limits.IMAGE_BYTES >> 20} MiB")


def check(content: bytes) -> None:
    """Raise BadImage if `decode` would, whatever the plane."""
    decode(content, repair=False, plane=1)


def decode(
    content: bytes, background: str = "black", repair: bool = True, field: float = 0, plane: Plane = None
) -> np.ndarray:
    """Float32 of shape (1 or 3, height, width), top row first, from 0 to 1, and NaN where blank."""
    return unpadded(content, background, repair, field, plane).padded(repair)


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    reference: tuple[float, float] | None = None  # how far down and across a FITS file's reference pixel lies
    field: float = 0  # degrees a side once it is padded, if that is known
    reframed: bool = False  # whether it was cropped or padded to show that field
    transparent: bool = False  # whether the background shows
    eight_bit: bool = False  # if so, `repair` changes only its padding

    def padded(self, repair: bool) -> np.ndarray:
        return squared(self.pixels, self.reference) if repair else self.pixels


def with_content(content: bytes, field: float = 0, plane: Plane = None) -> Decoded:
    """Repaired, or BadImage if it shows nothing."""
    decoded = unpadded(content, "white", True, field, plane, measure=True)
    if decoded.transparent and is_flat(decoded.pixels):  # it may be white on a transparent ground
        decoded = unpadded(content, "black", True, field, plane)
    require_content(decoded.pixels)
    return decoded


def decode_usable(content: bytes, background: str, repair: bool, field: float = 0, plane: Plane = None) -> np.ndarray:
    """As `decode`, or BadImage if `with_content` would raise it."""
    decoded = unpadded(content, background, repair, field, plane)
    if decoded.transparent or not (repair or decoded.eight_bit):
        with_content(content, field, plane)
    else:
        require_content(decoded.pixels)
    return decoded.padded(repair)


def unpadded(
    content: bytes, background: str, repair: bool, field: float, plane: Plane, measure: bool = False
) -> Decoded:
    """A map with a WCS is made to show `field` degrees. If that is 0, the WCS is read only to `measure` it."""
    with as_bad_image():
        if FIRST_CARD.match(content):
            with fits_picture(content, plane) as found:
                values, reference = found.plane(), found.reference
                scale = grid.scale if (field or measure) and (grid := found.grid()) else 0
            own_field = scale * square_side(values.shape, reference)
            if field and scale and not is_near(own_field, field, scale):
                return Decoded(scaled(at_field(values, reference, scale, field), repair), field=field, reframed=True)
            return Decoded(scaled(values, repair), reference, own_field)
        picture: Image.Image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "TIFF"))
        require_size(picture.width * picture.height)
        if picture.format == "TIFF" and getattr(picture, "is_animated", False):
            raise BadImage("a TIFF file of several pages; give one")
        if LEGEND in picture.info:
            picture = picture.crop((0, 0, picture.width, min(picture.size)))
        if picture.mode.startswith(("I", "F")):
            return Decoded(scaled(np.asarray(picture), repair))
        ImageOps.exif_transpose(picture, in_place=True)
        transparent = False
        if picture.has_transparency_data:
            picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
            if transparent := picture.getchannel("A").getextrema() != (255, 255):
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, background), picture)
        elif picture.mode not in ("L", "RGB"):
            picture = picture.convert("RGB")
        bands = [picture] if picture.mode == "L" else picture.split()[:3]
        pixels = np.array([np.asarray(band) for band in bands]) / np.float32(255)
        return Decoded(pixels, transparent=transparent, eight_bit=True)


def scaled(plane: np.ndarray, repair: bool) -> np.ndarray:
    """A map's values as pixels. Scale before any stretch: squaring negative noise would make holes bright."""
    plane = without_artefacts(plane) if repair else plane
    plane = np.where(infinite, np.nan, plane) if (infinite := np.isinf(plane)).any() else plane
    low, high = float(np.fmin.reduce(plane, axis=None)), float(np.fmax.reduce(plane, axis=None))
    return np.divide(plane - low, high - low or 1, out=np.empty(plane.shape, np.float32))[None]
