"""Image paths and URLs, filled in from a catalogue's columns."""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from talktag.files.digests import text_digest
from talktag.files.errors import InputError
from talktag.images.refs import NO_IMAGE, ImageFile, ImageSource, Located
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
