"""The sources of images: paths and URLs that are filled in from a catalogue, and mosaics."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from pydantic import BeforeValidator, SerializeAsAny

from talktag.errors import InputError
from talktag.images.mosaics import Mosaics
from talktag.images.refs import NO_IMAGE, ImageFile, ImageSource, Located
from talktag.machine.digests import text_digest
from talktag.settings.fields import Template

if TYPE_CHECKING:
    from talktag.catalogue.table import CatalogueRows

_FIELD = re.compile(r"\{([^{}]+)\}")


def _fill(template: str, catalogue: "CatalogueRows", escape: Callable[[str], str] = str) -> Iterator[str]:
    """One string per row, empty where the row lacks one of the template's fields."""
    pattern = "{}".join(piece.replace("{", "{{").replace("}", "}}") for piece in _FIELD.split(template)[::2])
    for values in zip(*(catalogue.cells[name].tolist() for name in _FIELD.findall(template)), strict=True):
        yield pattern.format(*map(escape, values)) if all(values) else ""


class PathTemplate(ImageSource):
    """The template may lead anywhere, since the user wrote it; a catalogue's values may not lead out of it."""

    path: Template

    @property
    def columns(self) -> list[str]:
        return _FIELD.findall(self.path)

    def locate(self, catalogue: "CatalogueRows", root: Path, downloads: Path) -> list[Located]:
        folder, _ = posixpath.split(self.path[: self.path.index("{")])
        base = str(root / folder)
        inside = posixpath.join(posixpath.abspath(base), "")
        found: list[Located] = []
        for row, tail in zip(
            catalogue.cells.index, _fill(self.path[len(folder) :].lstrip("/"), catalogue), strict=True
        ):
            tail = tail and posixpath.normpath(tail.replace("\\", "/")).removeprefix(inside)
            if tail.startswith(("/", "../")) or tail == "..":
                raise InputError(
                    f"{catalogue.path}, row {row}: {tail[:80]!r} leads out of {base}. "
                    "Give paths inside that folder, or change `root` or the image's `path`."
                )
            found.append(ImageFile(posixpath.join(base, tail), cube_plane=self.plane) if tail else NO_IMAGE)
        return found


class UrlTemplate(ImageSource):
    downloads = True

    url: Template

    @property
    def columns(self) -> list[str]:
        return _FIELD.findall(self.url)

    def locate(self, catalogue: "CatalogueRows", root: Path, downloads: Path) -> list[Located]:
        def cached(url: str) -> ImageFile:
            name = text_digest(url)[:32]
            return ImageFile(f"{downloads}/{name[:2]}/{name}", url, cube_plane=self.plane)

        urls = _fill(self.url, catalogue, str if _FIELD.fullmatch(self.url) else lambda value: quote(value, safe="/:"))
        return [cached(url) if url else NO_IMAGE for url in urls]


def public_url(url: str) -> str:
    """Without the parts that may hold a password or token."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


SOURCES: dict[str, type[ImageSource]] = {
    "path": PathTemplate,
    "url": UrlTemplate,
    "mosaics": Mosaics,
}


def _by_key(given: object) -> object:
    if not isinstance(given, Mapping):
        return given
    given = {key: value for key, value in given.items() if value is not None}
    if len(keys := SOURCES.keys() & given.keys()) != 1:
        raise ValueError(f"give either {' or '.join(f'`{key}`' for key in SOURCES)}")
    return SOURCES[keys.pop()].model_validate(given)


ConfiguredSource = Annotated[SerializeAsAny[ImageSource], BeforeValidator(_by_key)]
