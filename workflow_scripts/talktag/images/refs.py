"""Where a subject's image is, or why it has none; and what finds that out."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator

from talktag.files.digests import text_digest
from talktag.images.field_of_view import is_near
from talktag.images.fits_files import FIRST_CARD, fits_picture
from talktag.images.likeness import signature
from talktag.images.pixels import decode, decode_usable, read_bytes, with_content
from talktag.images.usable import BadImage, as_bad_image
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, Background
from talktag.settings.records import Section
from talktag.settings.sizes import Plane

if TYPE_CHECKING:
    from talktag.catalogue.table import CatalogueRows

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
