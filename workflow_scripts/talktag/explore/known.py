"""Finding subjects by id, and what is known of them before anyone judges."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.files.errors import InputError, sample
from talktag.files.ids import keys_of, tidy_ids
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise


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
        typed = pd.Series([str(each) for each in given], dtype="str")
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
