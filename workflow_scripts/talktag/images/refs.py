"""Where a subject's image is, or why it has none; and what finds that out."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator

from talktag.images.likeness import signature
from talktag.images.pixels import decode, read_bytes, usable_pixels
from talktag.images.usable import BadImage
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, Background
from talktag.settings.records import Section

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

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        """As `pixels.decode` gives them, or BadImage."""
        raise NotImplementedError

    def checked(self) -> Self | Problem:
        """It decodes the image, so that none that passes can fail later."""
        raise NotImplementedError


@dataclass(frozen=True)
class ImageFile(ImageRef):
    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        return decode(read_bytes(self.path), background, repair)

    def checked(self) -> Self | Problem:
        try:
            pixels = usable_pixels(content := read_bytes(self.path))
        except BadImage as error:
            failed_download = Path(self.path + FAILURE_SUFFIX)
            return Problem(failed_download.read_text() if failed_download.is_file() else str(error), self.path)
        return replace(self, digest=hashlib.sha256(content).hexdigest(), signature=signature(pixels))


Located = ImageRef | Problem
# For each image's name, one entry per subject.
Images = Mapping[str, Sequence[Located]]


class ImageSource(Section):
    """An entry of a data set's `images`."""

    downloads: ClassVar[bool] = False  # if so, `audit` leaves its images alone

    name: Annotated[str, Field(pattern=r"^\w[\w-]*$")]
    kind: Kind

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
