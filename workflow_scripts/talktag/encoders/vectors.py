"""Vectors: Parquet files of them, read and written without a Python object per number; and scaling them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from talktag.machine.disk import atomic

ROWS_PER_GROUP = 4096


def write_vectors(path: Path | str, subject_ids: Sequence[str], vectors: np.ndarray, simulated: bool = False) -> None:
    """Rows of NaN are left out."""
    present = ~np.isnan(vectors[:, 0])
    vectors = vectors if present.all() else vectors[present]
    offsets = np.arange(len(vectors) + 1) * vectors.shape[1]
    columns = {
        "subject_id": pa.array(list(subject_ids), pa.string()).filter(present),
        "embedding": pa.LargeListArray.from_arrays(offsets, vectors.reshape(-1)),
    }
    table = pa.table(columns | ({"simulated": np.ones(len(vectors), bool)} if simulated else {}))
    with atomic(path) as stream:
        pq.write_table(table, stream, row_group_size=ROWS_PER_GROUP, use_dictionary=False, compression="none")


def blocks(paths: Iterable[Path | str]) -> Iterable[tuple[list[str], np.ndarray]]:
    for path in paths:
        file = pq.ParquetFile(path)
        for group in range(file.num_row_groups):
            block = file.read_row_group(group)
            if len(block):
                values = block["embedding"].combine_chunks().flatten().to_numpy()
                yield block["subject_id"].to_pylist(), values.reshape(len(block), -1)


def read_vectors(paths: Iterable[Path | str], subject_ids: Sequence[str]) -> np.ndarray:
    """One row for each of `subject_ids`, NaN for those that no file holds."""
    index = pd.Index(subject_ids)
    matrix = None
    for ids, vectors in blocks(paths):
        if matrix is None:
            matrix = np.full((len(index), vectors.shape[1]), np.nan, np.float32)
        rows = index.get_indexer(pd.Index(ids))
        matrix[rows[rows >= 0]] = vectors[rows >= 0]
    return np.full((len(index), 1), np.nan, np.float32) if matrix is None else matrix


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def standardise(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """In place. What is missing becomes the mean."""
    features -= mean
    features /= scale
    features[np.isnan(features)] = 0
    return features


def moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, passing over NaN; a constant column gets a deviation of 1."""
    blocks = np.array_split(features, max(1, len(features) // 4096))
    count = np.maximum(sum(np.isfinite(block).sum(axis=0) for block in blocks), 1)
    mean = sum(np.nansum(block, axis=0, dtype=np.float64) for block in blocks) / count
    deviation = np.sqrt(sum(np.nansum((block - mean) ** 2, axis=0) for block in blocks) / count)
    return mean.astype(np.float32), np.where(deviation > 1e-6, deviation, 1).astype(np.float32)
