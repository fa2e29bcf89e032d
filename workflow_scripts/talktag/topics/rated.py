"""Candidate labels as raters see them.

A table of labels has the COLUMNS. `kind` is text or picture, `terms` are the topic's own, and a picture
has a `path`. `rating` is from 0 to 3, or NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy

from talktag.errors import InputError
from talktag.models.member import save_arrays

COLUMNS = {
    "topic": "",
    "terms": "",
    "kind": "",
    "label": "",
    "path": "",
    "caption": "",
    "pagerank": np.nan,
    "rating": np.nan,
}
KINDS = ("text", "picture")
TOP_RATING = 3


@dataclass(frozen=True)
class Labels:
    """Labels of one kind, one row each."""

    rows: np.ndarray  # where each is in its table
    topics: np.ndarray
    ratings: np.ndarray
    topic_vectors: np.ndarray
    label_vectors: np.ndarray
    caption_vectors: np.ndarray
    features: np.ndarray  # the paper's, for text: letter trigrams, PageRank, overlap, length
    clues: np.ndarray  # ours, for the tuned rater

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(*(values[rows] for values in vars(self).values()))


Rater = Callable[[str, Labels], np.ndarray]


def within_topic(values: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Each value beside its distance from the topic's mean, since labels compete only within a topic."""
    return np.hstack([values, values - pd.DataFrame(values).groupby(topics).transform("mean").to_numpy()])


def label_table(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: blank for name, blank in COLUMNS.items() if name not in rows})


def numbers(cells: pd.Series, path: Path, what: str, highest: float = np.inf) -> pd.Series:
    values = pd.to_numeric(cells.str.strip().str.replace(",", "."), errors="coerce")
    if not (valid := values.between(0, highest)).all():
        line = valid.idxmin()
        raise InputError(f"{path}, line {line}: {cells[line][:40]!r} is not {what}.")
    return values.astype(float)


def ratings_of(cells: pd.Series, path: Path) -> pd.Series:
    return numbers(cells, path, f"a rating from 0 to {TOP_RATING}", TOP_RATING)


def save_features(labels: dict[str, Labels], path: Path | str) -> None:
    save_arrays(
        {f"{kind}/{name}": values for kind, each in labels.items() for name, values in vars(each).items()}, path
    )


def load_features(path: Path | str) -> dict[str, Labels]:
    arrays = safetensors.numpy.load_file(path)
    kinds = [kind for kind in KINDS if f"{kind}/rows" in arrays]
    return {kind: Labels(*(arrays[f"{kind}/{field.name}"] for field in fields(Labels))) for kind in kinds}
