"""The catalogue, as one row per subject."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from talktag.catalogue import coordinates, templates
from talktag.config import Catalogue, Image
from talktag.errors import InputError
from talktag.files.ids import keys_of, require_ids
from talktag.files.tables import plain_name, read_table


def read_catalogue(
    catalogue: Catalogue,
    root: Path,
    images: Sequence[Image] = (),
    split_column: str | None = None,
    downloads: str | None = None,
) -> pd.DataFrame:
    """Columns key, subject_id, ra and dec; `split` if asked for; `path:<name>` and `url:<name>` per image.

    A subject on several rows takes its position and images from the first.
    """
    path = root / catalogue.path
    named = {"subject_id": catalogue.id, "ra": catalogue.ra, "dec": catalogue.dec, "split": split_column}
    fields = {field for image in images for field in templates.fields_of(image.template)}
    required = {column: (name,) for column, name in named.items() if name}
    required |= {f"field:{field}": (field,) for field in fields}
    rows = read_table(path, coordinates.NAMES | required, coordinates.NAMES - required.keys(), catalogue.encoding)
    if rows.empty:
        raise InputError(f"{path}: has no rows.")
    for column, (name,) in required.items():
        if "." in name and (rows[column] == "").all():
            raise InputError(f"{path}: {name!r} is empty on every row. Check the name after the dot.")
    rows["subject_id"] = require_ids(rows["subject_id"], path)
    rows["key"] = keys_of(rows["subject_id"])
    if split_column:
        rows["split"] = rows["split"].str.strip().str.lower()
        _check_one_split_each(rows, path)
    rows = rows.drop_duplicates("key")

    subjects = rows[["key", "subject_id", *(["split"] if split_column else [])]]
    for axis in coordinates.NAMES:
        wanted = catalogue.coordinates and axis in rows
        subjects[axis] = coordinates.degrees(rows[axis], axis, path) if wanted else float("nan")
    cells = pd.DataFrame(index=rows.index)
    for field in fields:
        is_id = plain_name(field) == plain_name(catalogue.id)
        cells[field] = rows["subject_id"] if is_id else rows[f"field:{field}"].str.strip()
    for image in images:
        if image.url:
            urls = subjects[f"url:{image.name}"] = templates.image_urls(image.url, cells)
            subjects[f"path:{image.name}"] = [templates.download_path(url, str(downloads)) for url in urls]
        else:
            subjects[f"path:{image.name}"] = templates.image_paths(image.template, cells, root, path)
    return subjects.reset_index(drop=True)


def _check_one_split_each(rows: pd.DataFrame, path: Path) -> None:
    distinct = rows.drop_duplicates(["key", "split"])
    twice = distinct[distinct["key"].duplicated()]
    if len(twice):
        raise InputError(
            f"{path}, row {twice.index[0]}: subject {twice['subject_id'].iloc[0]!r} is in two splits. "
            "Give all of its rows the same one."
        )
