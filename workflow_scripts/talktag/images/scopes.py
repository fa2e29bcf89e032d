"""The list of some subjects' images, drawn from the whole catalogue's."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice
from pathlib import Path

import numpy as np

from talktag.files.atomic import atomic
from talktag.files.numbering import Numbering
from talktag.images.lists import as_line, entries, refs_in
from talktag.images.refs import NO_IMAGE


def relist(whole: Path, subject_ids: Callable[[], Iterable[list[str]]], path: Path) -> None:
    """In the order of the ids, which are read twice. A subject that is not listed has no image."""
    import pandas as pd

    from talktag.files.blocks import MANY_ROWS, sorted_by

    def table(numbers: np.ndarray | list[int], lines: list[str]) -> pd.DataFrame:
        return pd.DataFrame({"number": np.array(numbers, np.int64), "line": pd.array(lines, dtype="str")})

    wanted = Numbering()
    for ids in subject_ids():
        wanted.add(ids)
    no_images = dict.fromkeys(next(entries(whole))[1], NO_IMAGE) if whole.stat().st_size else {}

    def numbered() -> Iterator[pd.DataFrame]:
        found = np.zeros(len(wanted), bool)
        with whole.open(encoding="ascii") as file:
            while lines := list(islice(file, MANY_ROWS // 10)):
                numbers = wanted.find(json.loads(line)[0] for line in lines)
                found[numbers[numbers >= 0]] = True
                yield table(numbers[numbers >= 0], list(compress(lines, numbers >= 0)))
        for ids in () if found.all() else subject_ids():
            numbers = wanted.find(ids)
            absent = dict(compress(zip(numbers, ids, strict=True), ~found[numbers]))
            found[numbers] = True
            yield table(list(absent), [as_line(each, no_images) for each in absent.values()])

    with atomic(path) as stream:
        for rows in sorted_by(numbered(), "number", path.parent) if no_images else ():
            stream.write("".join(rows["line"].tolist()).encode())


def list_files(listed: Path, path: Path) -> None:
    """The distinct files that hold the listed images, for `files_in`."""
    from talktag.files.blocks import MANY_ROWS

    seen, paths = Numbering(), (ref.path for ref in refs_in(listed))
    with atomic(path) as stream:
        while block := list(dict.fromkeys(islice(paths, MANY_ROWS))):
            stream.writelines(os.fsencode(each) + b"\0" for each in compress(block, seen.add(block)))
