"""What the page shows beside a subject's images."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import isnan
from operator import or_
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from astropy.coordinates import Angle

from talktag.catalogue.own_columns import OwnColumns
from talktag.explore.explorer import Subject
from talktag.explore.settings import COMMENTS
from talktag.files.columns import Column
from talktag.images.refs import ImageRef, Problem
from talktag.machine.digests import fingerprint
from talktag.settings.fields import Kind

COLUMNS = "work/every_columns.parquet"
# The lengths that a scale bar may have, in arcseconds.
BARS = {f"{size}{unit}": size * 60.0**power for power, unit in enumerate("″′°") for size in (1, 2, 5, 10, 30)}
BARS |= {"0.01″": 0.01, "0.1″": 0.1}
USUAL_FIELD = 0.1  # degrees


@dataclass
class Details:
    position: list[str]
    viewers: list[tuple[str, str]]  # each sky viewer's name, and its address for this position
    scales: dict[str, tuple[float, str]]  # by image, a bar's share of the side, and its length in words
    problems: dict[str, str]  # by image
    comments: Sequence[str] = ()
    labels: Sequence[str] = ()
    columns: Sequence[tuple[str, str]] = ()
    link: str | None = None
    similar: Sequence[tuple[str, str]] = ()  # each with what it is known to be


def blind_details(subject: Subject, kinds: Mapping[str, Kind]) -> Details:
    """Those that give no hint of anybody's answer. Without images, the comments are all that there is to judge by."""
    images = subject.images.items()
    fields = {name: each.field for name, each in images if isinstance(each, ImageRef) and kinds[name] != "picture"}
    placed = not (isnan(subject.ra) or isnan(subject.dec))
    return Details(
        _position(subject.ra, subject.dec) if placed else [],
        _viewers(subject.ra, subject.dec, max(fields.values(), default=0) or USUAL_FIELD) if placed else [],
        {name: _scale_bar(3600 * field) for name, field in fields.items() if field},
        {name: each.reason for name, each in images if isinstance(each, Problem)},
        [] if kinds else subject.comments,
    )


def own_columns(results: Path, subject_id: str) -> list[tuple[str, str]]:
    with suppress(FileNotFoundError, KeyError):  # there is no catalogue, or a run has read a changed one
        about, subject_ids = _listing(path := results.absolute() / COLUMNS, fingerprint([path]))
        with pq.ParquetFile(path) as file:
            starts = np.cumsum([0, *(file.metadata.row_group(each).num_rows for each in range(file.num_row_groups))])
            group = int(starts.searchsorted(row := cast(int, subject_ids.get_loc(subject_id)), "right")) - 1
            (cells,) = file.read_row_group(group).slice(row - starts[group], 1).to_pylist()
        texts = {name: f"{each:.7g}" if isinstance(each, float) else each for name, each in cells.items()}
        return [(each.name, f"{texts[each.name]} {each.unit}") for each in about if texts[each.name] not in (None, "")]
    return []


@lru_cache(1)
def _listing(path: Path, _version: str) -> tuple[list[Column], pd.Index]:
    """So that a subject's cells cost the reading of one group of rows, and not that of the catalogue."""
    subject_ids = pd.Index(pd.read_parquet(path, columns=["subject_id"])["subject_id"], dtype=object)
    subject_ids.get_loc(subject_ids[0])  # pandas fills its hash table at first use, which threads must not share
    return OwnColumns.read(path, pd.Series([])).about, subject_ids


def mentioning(results: Path, words: str) -> set[str]:
    """The subjects that have these very words, in any case, in a comment or in a text of the catalogue."""
    found = set[str]()
    for path in (results / "explore" / COMMENTS, results / COLUMNS):
        with suppress(FileNotFoundError):
            texts = [each.name for each in pq.read_schema(path) if each.type in (pa.string(), pa.large_string())]
            has_them = reduce(or_, (pc.match_substring(pc.field(name), words, ignore_case=True) for name in texts))
            found.update(pq.read_table(path, columns=["subject_id"], filters=has_them)["subject_id"].to_pylist())
    return found


def _position(ra: float, dec: float) -> list[str]:
    hours = Angle(ra, "deg").to_string(unit="hour", sep=":", precision=2, pad=True)
    degrees = Angle(dec, "deg").to_string(sep=":", precision=1, pad=True, alwayssign=True)
    return [f"{hours} {degrees}", f"{ra:.5f} {dec:+.5f}"]


def _viewers(ra: float, dec: float, field: float) -> list[tuple[str, str]]:
    return [
        ("Aladin Lite", f"https://aladin.cds.unistra.fr/AladinLite/?target={ra:.5f}%20{dec:.5f}&fov={2 * field:.3g}"),
        ("Legacy Surveys", f"https://www.legacysurvey.org/viewer?ra={ra:.5f}&dec={dec:.5f}&zoom=14"),
    ]


def _scale_bar(side: float) -> tuple[float, str]:
    name = max((name for name, size in BARS.items() if size <= side / 3), key=BARS.__getitem__, default="0.01″")
    return BARS[name] / side, name
