"""Image paths and URLs, filled in from a catalogue's columns."""

import hashlib
import posixpath
import re
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from talktag.errors import InputError

_FIELD = re.compile(r"\{([^{}]+)\}")


def fields_of(template: str) -> list[str]:
    return _FIELD.findall(template)


def _fill(template: str, cells: pd.DataFrame) -> list[str]:
    """One string per row, empty where the row lacks one of the template's fields."""
    filled = pd.Series("", cells.index, dtype="str")
    for index, piece in enumerate(_FIELD.split(template)):
        filled += cells[piece] if index % 2 else piece
    return filled.where((cells[fields_of(template)] != "").all(axis="columns"), "").tolist()


def image_paths(template: str, cells: pd.DataFrame, root: Path, catalogue: Path) -> list[str]:
    """The template may lead anywhere, since the user wrote it; a catalogue's values may not lead out of it."""
    folder, _ = posixpath.split(template[: template.index("{")])
    base = str(root / folder)
    inside = posixpath.join(posixpath.abspath(base), "")
    paths = []
    for row, tail in zip(cells.index, _fill(template[len(folder) :].lstrip("/"), cells), strict=True):
        tail = tail and posixpath.normpath(tail.replace("\\", "/"))
        tail = tail.removeprefix(inside)
        if tail.startswith(("/", "../")) or tail == "..":
            raise InputError(
                f"{catalogue}, row {row}: {tail[:80]!r} leads out of {base}. "
                "Give paths inside that folder, or change `root` or the image's `path`."
            )
        paths.append(tail and posixpath.join(base, tail))
    return paths


def image_urls(template: str, cells: pd.DataFrame) -> list[str]:
    if not _FIELD.fullmatch(template):
        cells = cells[fields_of(template)].map(lambda value: quote(value, safe="/:")).astype("str")
    return _fill(template, cells)


def public_url(url: str) -> str:
    """Without the parts that may hold a password or token."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def download_path(url: str, folder: Path | str) -> str:
    name = hashlib.sha256(url.encode()).hexdigest()[:32]
    return url and f"{folder}/{name[:2]}/{name}"
