"""Reading a data set's index, and what else its results say of the subjects. No file stays open."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow.parquet as pq

from talktag.explore.vectors import VECTOR, from_cells
from talktag.files.outputs import read_json
from talktag.labels.names import normalise
from talktag.prediction.tagged import slugs

LABELS, PREDICTIONS, TARGETS = "audit/labels.csv", "predictions/catalogue.parquet", "work/targets.json"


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
