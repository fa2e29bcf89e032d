"""The image files that somebody names on a command line, and the ids that their names give."""
# pathlib triples the cost of each file.
# ruff: noqa: PTH111, PTH112, PTH116, PTH118, PTH119, PTH207

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path

from talktag.errors import InputError
from talktag.files.blocks import MANY_ROWS
from talktag.files.ids import Numbering

SUFFIXES = tuple(
    f".{kind}{packed}"
    for kind in ("fits", "fit", "fts", "fz", "fits.fz", "png", "jpg", "jpeg", "tif", "tiff")
    for packed in ("", ".gz", ".bz2", ".xz")
)
MANIFEST = "cutouts_manifest.csv"  # beside the files of `talktag cutouts`, with their sources' ids
_EXTENSIONS = re.compile(r"(?<=.)(\.[a-z]{2,4})?(\.(fz|gz|bz2|xz))*$", re.IGNORECASE)


class Folders:
    """Files, folders with all that is under them, and patterns. Paths are text, as there may be millions."""

    def __init__(self, given: Sequence[str], but: Collection[Path] = ()) -> None:
        self.given, self._left_out = given, {path.name: path for path in but if path.exists()}
        self.passed_over = 0  # files that are not named as images are

    def __iter__(self) -> Iterator[str]:
        self.passed_over, visited = 0, set[tuple[int, int]]()
        for given in self.given:
            if os.path.isdir(given := os.path.expanduser(given)):
                yield from self._under(given, visited)
            elif os.path.lexists(given):
                yield from [] if self._is_left_out(given) else [given]
            elif matches := sorted(glob.iglob(given, recursive=True)):
                for path in matches:
                    if os.path.isdir(path):
                        yield from self._under(path, visited)
                    elif self._is_wanted(path, os.path.basename(path)):
                        yield path
            else:
                raise InputError(f"{given}: no such file or folder, and nothing matches it.")

    def _under(self, folder: str, visited: set[tuple[int, int]]) -> Iterator[str]:
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in visited:  # a link may lead back
            return
        visited.add((status.st_dev, status.st_ino))
        files, folders, start = list[str](), list[str](), os.path.join(folder, "")
        with os.scandir(folder) as found:
            for entry in found:
                if entry.name[0] != ".":
                    (folders if entry.is_dir() else files).append(entry.name)
        yield from (path for name in sorted(files) if self._is_wanted(path := start + name, name))
        for name in sorted(folders):
            yield from self._under(start + name, visited)

    def _is_wanted(self, path: str, name: str) -> bool:
        if name in self._left_out and self._is_left_out(path):
            return False
        self.passed_over += not (is_image := name.lower().endswith(SUFFIXES))
        return is_image

    def _is_left_out(self, path: str) -> bool:
        other = self._left_out.get(os.path.basename(path))
        return other is not None and os.path.realpath(path) == os.path.realpath(other)

    def distinct(self) -> Iterator[list[str]]:
        """In blocks, with a file that is named twice only once."""
        seen, paths = Numbering(), iter(self)
        while block := list(islice(paths, MANY_ROWS)):
            if block := list(compress(block, seen.add(map(os.path.abspath, block)))):
                yield block

    def shared_ids(self) -> set[str]:
        """In lower case, those that several files have."""
        seen, shared = Numbering(), set[str]()
        for paths in self.distinct():
            keys = [id_of(path).lower() for path in paths]
            shared.update(compress(keys, ~seen.add(keys)))
        return shared


def id_of(path: str) -> str:
    return _EXTENSIONS.sub("", os.path.basename(path), count=1)


def as_text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
