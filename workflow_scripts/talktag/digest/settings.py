"""The digest's settings."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from talktag.images.sizes import Angle
from talktag.settings.fields import AsTyped, Encoding, Tag
from talktag.settings.records import Record, Section
from talktag.settings.sections import Tags


class KnownCatalogue(Section):
    """Objects that are known already, to match by position."""

    name: Annotated[Tag, AsTyped]
    path: Path
    radius: Angle = "5 arcsec"
    id: str | None = None
    ra: str | None = None
    dec: str | None = None
    encoding: Encoding = "utf-8"


def _distinct(catalogues: list[KnownCatalogue]) -> list[KnownCatalogue]:
    names = [each.name for each in catalogues]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two catalogues are called {name!r}; rename one")
    return catalogues


KnownCatalogues = Annotated[list[KnownCatalogue], AfterValidator(_distinct)]


class DigestSettings(Record):
    tags: Tags
    known: list[KnownCatalogue]
    link: str | None
