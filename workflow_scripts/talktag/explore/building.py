"""From the encoders' vectors to the index, in two passes over the shards and with flat memory."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from talktag.errors import InputError
from talktag.explore.vectors import VECTOR, as_cells, drawn, from_cells, squared_distances
from talktag.files.blocks import stream
from talktag.images.lists import from_json, require_most

COMPONENTS = 64
# The components are fitted to this many subjects, and every subject is compared with them.
SAMPLE = 8192
NEIGHBOURS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Projection:
    """Standardises features and keeps their principal components."""

    mean: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "Projection":
        mean, variance = np.nanmean(features, axis=0), np.nanvar(features, axis=0)
        # Without a floor, a feature that hardly ever fires would make an outlier of each subject that it fires on.
        scale = np.sqrt(variance + 0.01 * variance.mean() + 1e-12)
        standard = np.nan_to_num((features - mean) / scale)
        axes = np.linalg.eigh(standard.T @ standard)[1][:, ::-1][:, :COMPONENTS]
        return cls(mean, axes / scale[:, None] / np.float32(np.sqrt(len(mean))))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """A missing image counts as an average one. With no image at all, the row is NaN."""
        vectors = np.nan_to_num(features - self.mean) @ self.weights
        vectors[np.isnan(features).all(axis=1)] = np.nan
        return vectors


def isolation(vectors: np.ndarray, sample: np.ndarray, in_sample: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest others in the sample."""
    if (count := min(NEIGHBOURS, len(sample) - 1)) < 1:
        return np.zeros(len(vectors), np.float32)
    distances = squared_distances(vectors, sample)
    distances.partition(count, axis=1)
    nearest = np.sqrt(np.sort(distances[:, : count + 1], axis=1))
    return np.where(in_sample, nearest[:, 1:].mean(axis=1), nearest[:, :-1].mean(axis=1))


def indexed(shards: Sequence[Path | str]) -> Iterator[pd.DataFrame]:
    """The subjects with their `vector` and how `unusual` they are, which is below zero if they lack an image."""
    sample = _sample(shards)
    sizes = sample.filter(regex=f"^{VECTOR}_").map(len).max()
    widths = {str(name): size // np.float32().itemsize for name, size in sizes.items() if size}

    def features(rows: pd.DataFrame) -> np.ndarray:
        return np.hstack([from_cells(rows[name].tolist(), width) for name, width in widths.items()])

    project = Projection.fit(features(sample))
    reference, sampled = project(features(sample)), pd.Index(sample["subject_id"], dtype=object)
    for rows in stream(shards):
        vectors = project(own := features(rows))
        unusual = isolation(vectors, reference, sampled.get_indexer(pd.Index(rows["subject_id"])) >= 0)
        unusual = np.where(np.isnan(own).any(axis=1), -1 / (2 + unusual), unusual)
        yield rows[["subject_id", "ra", "dec", "images"]].assign(unusual=unusual, **{VECTOR: as_cells(vectors)})


def _sample(shards: Sequence[Path | str]) -> pd.DataFrame:
    """Of the subjects that have a vector."""
    has_vector = [rows.filter(regex=f"^{VECTOR}_").ne(b"").any(axis=1).to_numpy() for rows in stream(shards)]
    usable = np.flatnonzero(np.concatenate(has_vector))
    log.info("%d of %d subjects have a vector", len(usable), sum(pq.read_metadata(each).num_rows for each in shards))
    if not len(usable):
        for name, located in from_json(next(stream(shards))["images"].iloc[0]).items():
            require_most([located], name)
        raise InputError("explore: no subject in the catalogue has an image or a comment to go by.")
    chosen, start, parts = drawn(usable, SAMPLE), 0, []
    for rows in stream(shards):
        parts.append(rows.iloc[chosen[(start <= chosen) & (chosen < start + len(rows))] - start])
        start += len(rows)
    return pd.concat(parts)
