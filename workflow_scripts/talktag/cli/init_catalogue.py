"""What `talktag init` proposes for a catalogue and its images."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.cli.yaml_lines import quoted
from talktag.files.errors import InputError, sample
from talktag.files.ids import keys_of, tidy_ids
from talktag.files.tables import column_names, read_table
from talktag.images.refs import ImageSource

NEARLY_ALL = 0.9
# Where radio_subjects keeps its pictures: name, field and kind. A Panoptes export has any number, in `locations`.
RADIO_FIELDS = (("radio", "location.radio", "radio"), ("ir", "location.standard", "sky"))
PICTURE_URL = r"(?i)https?://(?!.*\.(?:mp[34]|m4a|wav|json|txt)$)"
KINDS = "radio: a radio map; sky: any other sky image; picture: has a fixed way up"


def catalogue_lines(path: Path, encoding: str, known: np.ndarray, given: Sequence[ImageSource] = ()) -> list[str]:
    """`known` are the keys of the subjects that were discussed or voted on. Images are proposed unless `given`."""
    names = list(dict.fromkeys(filter(None, column_names(path, encoding))))
    rows = _read(path, encoding, names)
    matches = pd.Series({name: _keys(rows[name], path).drop_duplicates().isin(known).sum() for name in rows})
    if not matches.max():
        raise InputError(
            f"{path}: none of its columns ({sample(names, 30)}) holds subject ids such as {sample(known, 3)}."
        )
    id_column = str(matches.idxmax())
    keys = _keys(rows[id_column], path)
    if given:
        images = [f"images:  # kind is {KINDS}", *(f"  - {quoted(each.model_dump())}" for each in given)]
    else:
        images = _image_lines(path, encoding, rows[keys.isin(known) & ~keys.duplicated()], id_column)
    return [
        "catalogue:",
        f"  path: {quoted(str(path))}",
        f"  encoding: {encoding}",
        f"  id: {quoted(id_column)}  # matches {matches.max()} of {len(known)} subjects",
        *images,
    ]


def _read(path: Path, encoding: str, names: Sequence[str]) -> pd.DataFrame:
    return read_table(path, {name: (name,) for name in names}, names, encoding)


def _keys(cells: pd.Series, path: Path) -> pd.Series:
    try:
        return keys_of(tidy_ids(cells, path))
    except InputError:  # numbers such as 1.2e+05, which are a mistake only in the column of ids
        return keys_of(cells)


def _image_lines(path: Path, encoding: str, rows: pd.DataFrame, id_column: str) -> list[str]:
    """An image that many subjects lack is commented out, because they would be left out of training."""
    frames = rows.filter(regex="(?i)^locations").apply(lambda cells: cells.str.count("https?://")).sum(axis=1).max()
    fields = [*RADIO_FIELDS, *((f"subject{i or ''}", f"locations.{i}", "picture") for i in range(int(frames)))]
    urls = _read(path, encoding, [id_column, *(field for _, field, _ in fields)]).loc[rows.index]
    images = [
        (name, "url", f"{{{field}}}", kind, count)
        for name, field, kind in fields
        if field in urls and (count := urls[field].str.match(PICTURE_URL).sum())
    ]
    for name in () if images else rows.columns:
        if (count := rows[name].str.contains(r"(?i)\.(?:png|jpe?g|fits)(?:\.gz)?$").sum()) > len(rows) / 2:
            key, folder = ("url", "") if rows[name].str.match("https?://").any() else ("path", f"{path.parent}/")
            images.append((re.sub(r"\W+", "_", name), key, f"{folder}{{{name}}}", "picture", count))
    most = max((count for *_, count in images), default=0)
    lines = [f"{'' if images else '# '}images:  # kind is {KINDS}"]
    for name, key, template, kind, count in images or [("radio", "path", f"images/{{{id_column}}}.png", "radio", 0)]:
        entry = f"  - {{name: {quoted(name)}, {key}: {quoted(template)}, kind: {kind}}}"
        entry += f"  # {count} of {len(rows)} subjects" if count else ""
        lines.append(entry if count > NEARLY_ALL * most else f"# {entry}")
    return lines
