"""The two tables about tags that users write themselves: labels and corrections."""

import re
from pathlib import Path

import pandas as pd

from talktag.config import Labels
from talktag.errors import InputError
from talktag.files.ids import keys_of, require_ids
from talktag.files.tables import read_table
from talktag.forum.hashtags import raw_tag
from talktag.tags.names import normalise


def read_labels(labels: Labels, root: Path) -> pd.DataFrame:
    """One row per subject and tag: key, subject_id, raw."""
    path = root / labels.path
    rows = read_table(path, {"subject_id": (labels.id,), "raw": (labels.column,)}, encoding=labels.encoding)
    ids = require_ids(rows["subject_id"], path)
    tags = pd.DataFrame({"key": keys_of(ids), "subject_id": ids, "raw": rows["raw"].str.split(";")})
    tags = tags.explode("raw")
    _require_semicolons(tags["raw"].drop_duplicates(), path)
    tags["raw"] = tags["raw"].map(raw_tag).astype("str")
    return tags[tags["raw"] != ""].reset_index(drop=True)


def _require_semicolons(typed: pd.Series, path: Path) -> None:
    """A tag may hold a comma, but one that is made of other tags is a list."""
    known = set(map(normalise, typed)) - {""}
    for line, tag in typed.items():
        parts = list(filter(None, map(normalise, re.split(r"[,|\n]|\s#", tag))))
        if len(parts) > 1 and known.issuperset(parts):
            raise InputError(f"{path}, line {line}: {tag[:60]!r} looks like several tags. Separate them with ';'.")


def read_corrections(path: Path, encoding: str = "utf-8") -> dict[str, str]:
    """Raw spellings, each with the cleaned tag that the user wants for it."""
    corrections: dict[str, str] = {}
    rows = read_table(path, {"raw": ("raw",), "cleaned": ("cleaned",)}, encoding=encoding)
    for line, typed, wanted in rows.itertuples():
        # The apostrophe is ours, on a row pasted from the audit.
        raw, cleaned = raw_tag(typed.removeprefix("'")), normalise(wanted)
        if not normalise(raw) or not cleaned:
            raise InputError(f"{path}, line {line}: needs both tags. To keep a tag as it is, write it twice.")
        if corrections.setdefault(raw, cleaned) != cleaned:
            raise InputError(
                f"{path}, line {line}: {raw!r} is already corrected to {corrections[raw]!r}. Keep one row."
            )
    for raw, cleaned in corrections.items():
        if corrections.get(cleaned, cleaned) != cleaned:
            raise InputError(
                f"{path}: {raw!r} becomes {cleaned!r}, which becomes {corrections[cleaned]!r}. "
                "Corrections do not chain: give each tag its final spelling."
            )
    return corrections
