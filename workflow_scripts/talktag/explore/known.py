"""Reading a data set's index, and what is known of its subjects before anyone judges. No file stays open."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow.parquet as pq

from talktag.errors import InputError, sample
from talktag.explore.vectors import VECTOR, from_cells
from talktag.files.ids import keys_of, tidy_ids
from talktag.files.outputs import read_json
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise
from talktag.model.predictions import slugs

LABELS, PREDICTIONS, TARGETS = "audit/labels.csv", "predictions/catalogue.parquet", "work/targets.json"


class Rows:
    """Each subject's place in the index."""

    def __init__(self, subject_ids: pd.Series) -> None:
        self.keys = pd.Index(keys_of(subject_ids), dtype=object)
        self.keys.get_indexer(self.keys[:1])  # pandas fills its hash table at first use, which threads must not share

    def find(self, subject_ids: pd.Series) -> np.ndarray:
        """-1 for one that is not there."""
        return self.keys.get_indexer(pd.Index(keys_of(subject_ids), dtype=object))

    def as_typed(self, subject_ids: Iterable[object], required: bool = True) -> np.ndarray:
        given = [subject_ids] if isinstance(subject_ids, str) else subject_ids
        typed = pd.Series([each.decode() if isinstance(each, bytes) else str(each) for each in given], dtype="str")
        rows = self.find(tidy_ids(typed, Path("explore")))
        if required and (rows < 0).any():
            raise InputError(f"explore: the catalogue has no subject {sample(typed[rows < 0])}.")
        return rows[rows >= 0]


class BySubject:
    """A table's rows about the indexed subjects, each with its subject's `row`."""

    def __init__(self, table: pd.DataFrame, rows: Rows) -> None:
        table = table.assign(row=rows.find(table["subject_id"])).drop(columns="subject_id")
        self.table = table[table["row"] >= 0].sort_values("row", kind="stable")
        self._rows = self.table["row"].to_numpy()

    def of(self, row: int) -> pd.DataFrame:
        return self.table.iloc[slice(*self._rows.searchsorted([row, row + 1]))]


class KnownTags:
    """The labels, and the model's probabilities if it has tagged every subject. A tag may be spelt in any way."""

    def __init__(self, labels: pd.DataFrame | None, predictions: pd.DataFrame | None, rows: Rows) -> None:
        if labels is None:
            labels = pd.DataFrame(columns=["subject_id", "tag", "value"], dtype="str").astype({"value": float})
        self.labels = BySubject(labels, rows)
        self.probabilities: dict[str, np.ndarray] = {}
        modelled: list[str] = []
        if predictions is not None:
            places = rows.find(predictions["subject_id"])
            indexed, first = np.unique(places, return_index=True)
            if (indexed >= 0).sum() == len(rows.keys):
                modelled = [name[2:] for name in predictions.columns if name.startswith("p_")]
                self.probabilities = {
                    normalise(tag): predictions[f"p_{tag}"].to_numpy(np.float32)[first[indexed >= 0]]
                    for tag in modelled
                }
        self._spellings: dict[str, list[str]] = {}
        for tag in [*modelled, *self.labels.table.sort_index()["tag"].unique()]:
            self._spellings.setdefault(normalise(tag), []).append(tag)
        self.names = [spellings[0] for spellings in self._spellings.values()]

    def values(self, tag: str) -> pd.Series:
        """By row."""
        table = self.labels.table
        return table[table["tag"].isin(self._spellings.get(normalise(tag), []))].groupby("row")["value"].max()

    def having(self, tag: str) -> np.ndarray:
        values = self.values(tag)
        return values.index[values >= MAJORITY].to_numpy()


def read_with_vectors(path: Path, dtype: npt.DTypeLike) -> tuple[pd.DataFrame, np.ndarray]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        table = file.read([name for name in file.schema_arrow.names if name != VECTOR]).to_pandas()
        vectors, start = np.empty((len(table), 0), dtype), 0
        for batch in file.iter_batches(4096, columns=[VECTOR]):
            cells = batch[VECTOR].to_pylist()
            if not vectors.shape[1] and (width := max(map(len, cells)) // vectors.itemsize):
                vectors = np.empty((len(table), width), dtype)
                if start:
                    vectors[:start] = np.nan
            vectors[start : start + len(cells)] = from_cells(cells, vectors.shape[1], dtype)
            start += len(cells)
    return table, vectors


def read_labels(folder: Path, hashtags: pd.DataFrame | None) -> pd.DataFrame | None:
    """The audit's labels, and then the hashtags that are not among those, most used first."""
    tables = []
    if (folder / LABELS).exists():
        labels = pd.read_csv(folder / LABELS, usecols=["subject_id", "tag", "value"], dtype="str", na_filter=False)
        labels = labels.apply(lambda cells: cells.str.replace(r"^'(\s*[=+@-])", r"\1", regex=True))
        tables.append(labels.astype({"value": float}).sort_values("tag", kind="stable"))
    if hashtags is not None:
        audited = {normalise(tag) for each in tables for tag in each["tag"].unique()}
        uses = hashtags["tag"].value_counts()
        others = pd.DataFrame({"tag": [tag for tag in uses.index if normalise(tag) not in audited]}, dtype="str")
        tables.append(others.merge(hashtags[["subject_id", "tag"]]).assign(value=1.0))
    return pd.concat(tables, ignore_index=True) if tables else None


def read_predictions(folder: Path) -> pd.DataFrame | None:
    """`subject_id`, and `p_<tag>` under each tag's own name. An unfamiliar subject counts as unlikely."""
    if not (folder / PREDICTIONS).exists():
        return None
    with pq.ParquetFile(folder / PREDICTIONS) as file:
        names = file.schema_arrow.names
        table = file.read(
            [name for name in names if name in ("subject_id", "familiar") or name[:2] == "p_"]
        ).to_pandas()
    chances = table.filter(regex="^p_").astype(np.float32).fillna(0)
    if "familiar" in table:
        chances.loc[~table["familiar"].fillna(False).astype(bool)] = 0
    tags = list(read_json(folder / TARGETS)) if (folder / TARGETS).exists() else []
    named = {f"p_{slug}": f"p_{tag}" for slug, tag in zip(slugs(tags), tags, strict=True)}
    return chances.rename(columns=named).assign(subject_id=table["subject_id"])
