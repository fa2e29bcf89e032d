"""Files that list subjects' images: a JSON line per subject."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from talktag.files.atomic import atomic
from talktag.images import sources  # noqa: F401 (each source's module defines its kind of ImageRef)
from talktag.images.refs import NO_IMAGE, ImageRef, Images, Located, Problem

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
