"""Where a subject's image is, and decoding it to pixels that mean the same whatever the format."""

import hashlib
import io
import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from PIL import Image, ImageOps
from pydantic import Field, field_validator

from talktag.images.fits_files import FIRST_CARD, UNPACKERS, fits_picture
from talktag.images.likeness import signature
from talktag.images.repair import at_field, extremes, is_near, mend, square_side, squared
from talktag.images.sizes import Plane
from talktag.images.usable import BadImage, as_bad_image, is_flat, require_content, require_size
from talktag.machine.digests import text_digest
from talktag.settings import limits
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, Background, Preprocessing
from talktag.settings.records import Section

if TYPE_CHECKING:
    from talktag.catalogue.table import CatalogueRows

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
        picture = without_legend(picture)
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
        pixels = np.array([np.asarray(band) for band in bands], np.float32)
        pixels /= 255
        return Decoded(pixels, transparent=transparent, eight_bit=True)


def without_legend(picture: Image.Image) -> Image.Image:
    return picture.crop((0, 0, picture.width, min(picture.size))) if LEGEND in picture.info else picture


def scaled(plane: np.ndarray, repair: bool) -> np.ndarray:
    """A map's values as pixels. Scale before any stretch: squaring negative noise would make holes bright."""
    plane = plane.astype(np.float64, order="C")
    low, high = mend(plane) if repair else extremes(plane)
    plane -= low
    plane /= high - low or 1
    return plane.astype(np.float32)[None]


# Beside the place of an image that could not be downloaded, a file with this suffix says why.
FAILURE_SUFFIX = ".failed"


@dataclass(frozen=True)
class Problem:
    reason: str
    path: str = ""


NO_IMAGE = Problem("none in the catalogue")


@dataclass(frozen=True)
class ImageRef:
    """Says where pixels are. A subclass adds what else it takes to read them, as fields that JSON can hold."""

    path: str  # the file that holds them, which the workflow watches
    url: str = ""  # where that file is fetched from
    digest: str = ""  # equal for equal pixels, and the key in the store; empty until `checked`
    signature: str = ""  # close for copies of one picture; empty until `checked`
    field: float = 0.0  # degrees a side, or 0 if that is unknown; a file's is unknown until `checked`

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        """As `pixels.decode` gives them, or BadImage."""
        raise NotImplementedError

    def usable(self, background: Background = "black", repair: bool = True) -> np.ndarray | Problem:
        """What `pixels` gives, or the problem that `checked` would."""
        raise NotImplementedError

    def checked(self) -> Self | Problem:
        """It decodes the image, so that none that passes can fail later."""
        raise NotImplementedError

    def at_field(self, degrees: float) -> Self:
        """A file with a WCS is cropped or padded to that size. Where it cannot be, the result is unusable."""
        return self

    def position(self) -> tuple[float, float] | None:
        """Of its subject, in ICRS degrees."""
        return None

    def shares_unpacking(self) -> bool:
        """Whether its file is unpacked once for many subjects, which every process would have to do anew."""
        return False


@dataclass(frozen=True)
class ImageFile(ImageRef):
    wanted_field: float = 0.0  # degrees; 0 for the file's own
    cube_plane: Plane = None

    def content(self) -> bytes:
        """Unpacked, or BadImage."""
        return read_bytes(self.path)

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        return decode(self.content(), background, repair, self.wanted_field, self.cube_plane)

    def usable(self, background: Background = "black", repair: bool = True) -> np.ndarray | Problem:
        try:
            return decode_usable(self.content(), background, repair, self.wanted_field, self.cube_plane)
        except BadImage as error:
            return self._problem(error)

    def checked(self) -> Self | Problem:
        try:
            decoded = with_content(content := self.content(), self.wanted_field, self.cube_plane)
        except BadImage as error:
            return self._problem(error)
        digest = hashlib.sha256(content).hexdigest()
        digest = text_digest(f"{digest} {decoded.pixels.shape}") if decoded.reframed else digest
        digest = text_digest(f"{digest} plane {self.cube_plane}") if self.cube_plane else digest
        return replace(self, digest=digest, signature=signature(decoded.pixels), field=decoded.field)

    def at_field(self, degrees: float) -> Self:
        # A checked file need not be read again if it has no scale, or has this field already.
        settled = self.digest and not self.wanted_field and (not self.field or is_near(self.field, degrees))
        if settled or not degrees:
            return self
        other = replace(self, wanted_field=degrees)
        checked = other.checked() if self.digest else other
        return replace(other, digest=text_digest(repr(other))) if isinstance(checked, Problem) else checked

    def position(self) -> tuple[float, float] | None:
        if self.path.lower().endswith((".png", ".jpg", ".jpeg", ".tif", ".tiff")):
            return None
        with suppress(BadImage), as_bad_image():
            if FIRST_CARD.match(content := self.content()):
                with fits_picture(content, self.cube_plane) as picture:
                    return picture.position()
        return None

    def _problem(self, error: BadImage) -> Problem:
        failed_download = Path(self.path + FAILURE_SUFFIX)
        return Problem(failed_download.read_text() if failed_download.is_file() else str(error), self.path)


Located = ImageRef | Problem
# For each image's name, one entry per subject.
Images = Mapping[str, Sequence[Located]]


class ImageSource(Section):
    """An entry of a data set's `images`."""

    downloads: ClassVar[bool] = False  # if so, `audit` leaves its images alone

    name: Annotated[str, Field(pattern=r"^\w[\w-]*$")]
    kind: Kind
    plane: Plane = None  # of a FITS cube

    @field_validator("name")
    @classmethod
    def _not_the_comments(cls, name: str) -> str:
        if name == TEXT:
            raise ValueError("the name `text` belongs to the comments; choose another")
        return name

    @property
    def columns(self) -> list[str]:
        """Those of the catalogue that `locate` reads."""
        return []

    def watched(self, root: Path) -> list[str]:
        """The files that `locate` reads, besides the catalogue."""
        return []

    @abstractmethod
    def locate(self, catalogue: "CatalogueRows", root: Path, downloads: Path) -> list[Located]: ...


@dataclass(frozen=True, kw_only=True)
class InMemory(ImageRef):
    source: ImageRef
    decoded: np.ndarray
    decoding: tuple[Background, bool]

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        return self.decoded if (background, repair) == self.decoding else self.source.pixels(background, repair)

    def checked(self) -> Self:
        content = f"{self.decoded.shape}".encode() + self.decoded.tobytes()
        return replace(self, digest=self.source.digest or hashlib.sha256(content).hexdigest())


def in_memory(image: Located, how: Preprocessing) -> Located:
    if isinstance(image, Problem):
        return image
    if isinstance(decoded := image.usable(how.background, how.repair), Problem):
        return decoded
    return InMemory(image.path, source=image, decoded=decoded, decoding=(how.background, how.repair))
