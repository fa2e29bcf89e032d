"""Subjects and labels as they are given in Python: lists of paths, arrays, pictures, texts and tags."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from talktag.errors import InputError, did_you_mean, sample
from talktag.forum.privacy import Scrubber
from talktag.images.refs import NO_IMAGE, ImageFile, Located, Problem, without_legend
from talktag.labels.matrix import Labels, indicator_matrix
from talktag.labels.names import normalise
from talktag.learners.subjects import Subjects

GivenImages = Iterable[Any] | Mapping[str, Iterable[Any]] | None
GivenTexts = Iterable[str | None] | None
GivenLabels = Iterable[Any] | pd.DataFrame


@dataclass(frozen=True)
class GivenImage(ImageFile):
    """Read as the file that held it would be, so that it is scaled, repaired and refused in the same way."""

    held: Any = field(default=None, compare=False, repr=False)

    def content(self) -> bytes:
        if isinstance(self.held, Image.Image):
            picture = ImageOps.exif_transpose(without_legend(self.held))
            (picture.convert("RGBA") if picture.has_transparency_data else picture).save(stream := io.BytesIO(), "TIFF")
            return stream.getvalue()
        values = np.ma.filled(self.held.astype(">f4" if self.held.dtype.str[1:] == "f4" else ">f8"), np.nan)
        return _fits_header(values.shape, values.itemsize) + values.tobytes() + bytes(-values.nbytes % 2880)


@cache
def _fits_header(shape: tuple[int, ...], width: int) -> bytes:
    from astropy.io import fits

    return fits.PrimaryHDU(np.empty(shape, f"f{width}")).header.tostring().encode()


def is_gap(value: Any) -> bool:
    return value is None or value is np.ma.masked or (pd.api.types.is_scalar(value) and pd.isna(value))


def common_index(*given: object) -> pd.Index | None:
    """Of those that come from pandas. They are matched by position, so one that was sorted anew is refused."""
    parts = (each for own in given for each in (own.values() if isinstance(own, Mapping) else [own]))
    indexes = [each.index for each in parts if isinstance(each, pd.Series | pd.DataFrame)]
    if any(not each.equals(indexes[0]) and set(each) == set(indexes[0]) for each in indexes):
        raise InputError("The Series and DataFrames given have their rows in different orders. Sort them alike.")
    return indexes[0] if indexes else None


def listed(given: Any, name: str) -> list[Any]:
    single = isinstance(given, str | bytes | os.PathLike | Image.Image | pd.DataFrame | Mapping | set)
    if single or hasattr(given, "colnames") or not np.iterable(given):
        raise InputError(f"{name}: give a list with an entry for each subject, not a {type(given).__name__}.")
    return [os.fsdecode(each) if isinstance(each, bytes) else each for each in given]  # as a FITS table gives text


def _located(image: Any, place: str) -> Located:
    if is_gap(image):
        return NO_IMAGE
    if isinstance(image, str | os.PathLike):
        return ImageFile(os.path.expanduser(os.fspath(image))) if image else NO_IMAGE  # noqa: PTH111 (pathlib is slow)
    if isinstance(image, Image.Image):
        if getattr(image, "tile", None) and not getattr(image, "fp", True):
            raise InputError(f"{place}: its file was closed before it was read. Pass the path, or image.copy().")
        try:
            image.load()  # now, as processes that shared its open file would move each other's place in it
        except OSError as error:
            raise InputError(f"{place}: cannot be read ({error}). Pass None in its place.") from error
        return GivenImage(place, held=image)
    array = image if np.ma.isMaskedArray(image) else np.asarray(image)
    if array.dtype.kind not in "buif" or [length > 4 for length in array.shape if length > 1] != [True, True]:
        what = f"an array of shape {array.shape}" if array.ndim else f"a {type(image).__name__}"
        hint = " For colour, pass PIL.Image.fromarray(array)." * (3 in array.shape or 4 in array.shape)
        raise InputError(f"{place}: is {what}. Give a list of paths, PIL images or 2-D arrays of numbers.{hint}")
    return GivenImage(place, held=array)


def given_subjects(images: GivenImages, texts: GivenTexts, ids: Iterable[object] | None, name: str) -> Subjects:
    """`name` is for images that come as one list."""
    named = {} if images is None else images if isinstance(images, Mapping) else {name: images}
    named = {key: own for key, own in named.items() if own is not None}
    places = {key: f"images[{key!r}]" if isinstance(images, Mapping) else "images" for key in named}
    lists = {places[key]: own for key, own in named.items()} | {"texts": texts, "subject_ids": ids}
    lists = {key: listed(own, key) for key, own in lists.items() if own is not None}
    if not lists.keys() - {"subject_ids"}:
        raise InputError("Give images, texts or both.")
    if len(lengths := {len(own) for own in lists.values()}) > 1:  # type: ignore[arg-type]
        found = ", ".join(f"{key} has {len(own)}" for key, own in lists.items())  # type: ignore[arg-type]
        raise InputError(f"Give lists of one length: {found}.")
    comments, scrub = lists.get("texts"), Scrubber([])
    for row, text in enumerate(comments or ()):
        if not (is_gap(text) or isinstance(text, str)):
            raise InputError(f"texts[{row}]: is a {type(text).__name__}. Give each subject one string, or None.")
    return Subjects(
        np.array(list(map(str, lists.get("subject_ids") or range(lengths.pop()))), object),
        None if comments is None else np.array(["" if is_gap(each) else scrub(str(each)) for each in comments], object),
        images={
            key: [_located(each, f"{place}[{row}]") for row, each in enumerate(lists[place] or ())]
            for key, place in places.items()
        },
    )


def require_usable(images: Iterable[Located]) -> None:
    """A gap has no path, and is allowed."""
    for image in images:
        if isinstance(image, Problem) and image.path:
            raise InputError(f"{image.path}: {image.reason}. Pass None in its place to go on without it.")


def given_labels(labels: GivenLabels, count: int, tags: Iterable[object] | None = None) -> tuple[Labels, list[str]]:
    """With their tags: those asked for, or else a table's columns, or all that occur, in alphabetical order."""
    table, unknown = (labels, [True] * len(labels)) if isinstance(labels, pd.DataFrame) else _as_table(labels)
    if len(table) != count:
        raise InputError(f"labels: there are {len(table)}, for {count} subjects. Give one entry for each.")
    names = list(map(_tag, table.columns))
    tags = names if tags is None else list(map(_tag, listed(tags, "tags")))
    keys, wanted = (pd.Index(list(map(normalise, own))) for own in (names, tags))
    for own, index in ((names, keys), (tags, wanted)):
        if index.has_duplicates:
            twice = compress(own, index.duplicated(keep=False))
            raise InputError(f"labels: {sample(twice)} are spellings of one tag. Keep one.")
    if not (tags and count):
        raise InputError("labels: no subject has a tag.")
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float32, na_value=np.nan)
    for row, column in np.argwhere(~((values >= 0) & (values <= 1)) & table.notna().to_numpy(bool))[:1]:
        raise InputError(
            f"labels: {names[column]!r} is {table.iloc[row, column]!r} in row {row}. A table has a column for each "
            "tag, with numbers from 0 to 1, and NaN for unknown."
        )
    places = keys.get_indexer(wanted)
    for name in (name for place, name in enumerate(names) if place not in places):
        raise InputError(f"labels: {name!r} is not among the tags, {sample(tags, 20)}.{did_you_mean(name, tags)}")
    # A tag that no subject's list names is false of them all; one that a table lacks is unknown.
    absent = np.where(unknown, np.nan, 0)
    values = np.column_stack([values, absent])[:, places].astype(np.float32)
    return Labels(np.nan_to_num(values), np.isfinite(values).astype(np.float32)), tags


def _tag(given: object) -> str:
    """pandas turns whole numbers into floats beside a gap, and astropy gives text as bytes."""
    whole = isinstance(given, float | np.floating) and float(given).is_integer()
    tag = (f"{given:.0f}" if whole else given.decode() if isinstance(given, bytes) else str(given)).strip()
    if not normalise(tag):
        raise InputError(f"labels: the tag {tag!r} has no letters or digits. Give None for a label that is unknown.")
    return tag


def _as_table(labels: Iterable[Any]) -> tuple[pd.DataFrame, list[bool]]:
    """With the subjects of which nothing is known. As in a `labels` file, `;` parts the tags in one string."""
    entries, lists = listed(labels, "labels"), []
    for row, entry in enumerate(entries):
        if is_gap(entry):
            entry = []
        elif isinstance(entry, str):
            entry = [each for each in entry.split(";") if each.strip()]
        elif pd.api.types.is_scalar(entry) and not (isinstance(entry, float | np.floating) and entry % 1):
            entry = [entry]
        elif isinstance(entry, Mapping | float | np.floating) or not all(isinstance(tag, str | bytes) for tag in entry):
            raise InputError(f"labels[{row}]: is no list of tags. Give numbers as a DataFrame, with a column per tag.")
        lists.append(list(map(_tag, entry)))
    tags, unknown = sorted({tag for own in lists for tag in own}), list(map(is_gap, entries))
    for tag in (each for each in tags if "," in each and {part.strip() for part in each.split(",")} <= set(tags)):
        raise InputError(f"labels: {tag!r} is several tags. Join them with `;`, or give a list.")
    flags = indicator_matrix(lists, tags) if tags else np.empty((len(lists), 0))
    return pd.DataFrame(np.where(np.reshape(unknown, (-1, 1)), np.nan, flags), columns=tags), unknown
