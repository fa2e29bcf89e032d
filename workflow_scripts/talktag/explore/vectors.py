"""Vectors as the cells of a table, so that they travel through Parquet in blocks."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

VECTOR = "vector"


def as_cells(vectors: np.ndarray) -> list[bytes]:
    """A row of NaN, which means no vector, is an empty cell."""
    return [b"" if np.isnan(row[0]) else row.tobytes() for row in vectors]


def from_cells(cells: Sequence[bytes], width: int, dtype: npt.DTypeLike = np.float32) -> np.ndarray:
    present = np.fromiter(map(bool, cells), bool, len(cells))
    vectors = np.empty((len(cells), width), dtype)
    vectors[present] = np.frombuffer(b"".join(cells), dtype).reshape(present.sum(), width)
    if not present.all():
        vectors[~present] = np.nan
    return vectors


def directions(vectors: np.ndarray) -> np.ndarray:
    """One byte a number, which changes a cosine by less than 0.01."""
    return np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)).astype(np.int8)


def squared_distances(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = vectors @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", vectors, vectors)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def drawn(rows: np.ndarray, most: int) -> np.ndarray:
    """At random, but the same each time, and in order."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
