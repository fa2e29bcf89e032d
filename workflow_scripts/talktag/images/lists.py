"""Files that list subjects' images, a JSON line per subject; and checking which of those are usable."""

import json
import os
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from talktag.errors import InputError
from talktag.images import sources  # noqa: F401 (each source's module defines its kind of ImageRef)
from talktag.images.refs import NO_IMAGE, ImageRef, Images, Located, Problem
from talktag.machine.disk import atomic

if TYPE_CHECKING:
    import pandas as pd

_TYPES: dict[str, type[Located]] = {"Problem": Problem, **{each.__name__: each for each in ImageRef.__subclasses__()}}

Entry = tuple[str, dict[str, Located]]  # a subject's id, and its images by name


def _fields(own: Mapping[str, Located]) -> dict[str, list[object]]:
    return {name: [type(each).__name__, *vars(each).values()] for name, each in own.items()}


def _located(fields: Mapping[str, list]) -> dict[str, Located]:
    return {name: _TYPES[kind](*values) for name, (kind, *values) in fields.items()}


def as_json(own: Mapping[str, Located]) -> str:
    """One subject's images."""
    return json.dumps(_fields(own))


def as_line(subject_id: str, own: Mapping[str, Located]) -> str:
    return f"{json.dumps([subject_id, _fields(own)])}\n"


def from_json(text: str) -> dict[str, Located]:
    return _located(json.loads(text))


def append_images(stream: BinaryIO, subject_ids: Iterable[str], images: Images) -> None:
    for subject_id, *own in zip(subject_ids, *images.values(), strict=True) if images else ():
        stream.write(as_line(subject_id, dict(zip(images, own, strict=True))).encode())


def write_images(path: Path | str, subject_ids: Iterable[str], images: Images) -> None:
    with atomic(path) as stream:
        append_images(stream, subject_ids, images)


def entries(*paths: Path | str) -> Iterator[Entry]:
    for path in paths:
        with Path(path).open("rb") as stream:
            for subject_id, fields in map(json.loads, stream):
                yield subject_id, _located(fields)


def refs_in(path: Path | str, name: str | None = None) -> Iterator[ImageRef]:
    """Of one image, or of all."""
    for _, own in entries(path):
        yield from (ref for its, ref in own.items() if name in (None, its) and isinstance(ref, ImageRef))


def files_in(path: Path | str) -> Iterator[str]:
    """Of a list of files, in which a null byte ends each name. It is read while the DAG is built."""
    with Path(path).open("rb") as stream:
        rest = b""
        while piece := stream.read(2**20):
            names, _, rest = (rest + piece).rpartition(b"\0")
            yield from os.fsdecode(names).split("\0") if names else ()


def images_of(listed: Iterable[Entry], subject_ids: Sequence[str]) -> dict[str, list[Located]]:
    """In the order of `subject_ids`. A subject that is not listed has no image."""
    rows = {subject_id: row for row, subject_id in enumerate(subject_ids)}
    images: dict[str, list[Located]] = {}
    for subject_id, own in listed:
        for name, located in own.items():
            if name not in images:
                images[name] = [NO_IMAGE] * len(subject_ids)
            if subject_id in rows:
                images[name][rows[subject_id]] = located
    return images


def relist(whole: Path, subject_ids: Callable[[], Iterable[list[str]]], path: Path) -> None:
    """In the order of the ids, which are read twice. A subject that is not listed has no image."""
    import pandas as pd

    from talktag.files.blocks import MANY_ROWS, sorted_by
    from talktag.files.ids import Numbering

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
    from talktag.files.ids import Numbering

    seen, paths = Numbering(), (ref.path for ref in refs_in(listed))
    with atomic(path) as stream:
        while block := list(dict.fromkeys(islice(paths, MANY_ROWS))):
            stream.writelines(os.fsencode(each) + b"\0" for each in compress(block, seen.add(block)))


# Past this share of failures the cause is the configuration, not the odd lost file.
MOST_UNUSABLE = 0.5
SPOT_CHECKS = 200


def check_images(images: Iterable[Located], threads: int = 1) -> list[Located]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda each: each.checked() if isinstance(each, ImageRef) else each, images))


def require_most(checked: Sequence[Located], name: str) -> None:
    unusable = [each for each in checked if isinstance(each, Problem)]
    if len(unusable) > MOST_UNUSABLE * len(checked):
        raise InputError(
            f"images: {len(unusable)} of {len(checked)} {name!r} images tried cannot be used. "
            f"The first is {unusable[0].path or 'empty'} ({unusable[0].reason}). "
            "Check `root` and the image's `path` or `url`."
        )


def spot_check(listed: Iterable[Entry]) -> None:
    """`require_most` on a sample of each image."""
    samples: dict[str, list[Located]] = defaultdict(list)
    seen: Counter[str] = Counter()
    choose = random.Random(0).randrange
    for name, ref in (pair for _, own in listed for pair in own.items() if isinstance(pair[1], ImageRef)):
        seen[name] += 1
        if seen[name] <= SPOT_CHECKS:
            samples[name].append(ref)
        elif (place := choose(seen[name])) < SPOT_CHECKS:
            samples[name][place] = ref
    for name, refs in samples.items():
        require_most(check_images(refs), name)


def problems(checked: Iterable[Entry]) -> "pd.DataFrame":
    import pandas as pd

    rows = (
        (subject_id, name, each.path, each.reason)
        for subject_id, own in checked
        for name, each in own.items()
        if isinstance(each, Problem)
    )
    return pd.DataFrame(rows, columns=["subject_id", "image", "path", "problem"], dtype="str")
