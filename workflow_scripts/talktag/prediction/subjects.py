"""The subjects to be tagged, and the sample of them that stands for the untagged majority."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from talktag.errors import InputError, sample
from talktag.files.ids import keys_of, tidy_ids
from talktag.images.manifest import problems

ROWS_AT_ONCE = 4096


def catalogue_subjects(subjects: pd.DataFrame, texts: pd.DataFrame | None) -> pd.DataFrame:
    """`subjects` has its `tags` attached, and `texts` holds joined comments."""
    subjects = subjects[subjects["status"] != "forum_only"]
    images = [column for column in subjects if column.startswith(("path:", "url:"))]
    table = subjects[["subject_id", "ra", "dec", "comments", "tags", *images]]
    table = table.assign(discussed=subjects["status"] == "matched")
    return table.assign(text="") if texts is None else table.merge(texts, how="left").fillna({"text": ""})


def sample_background(subjects: pd.DataFrame, size: int) -> pd.DataFrame:
    """Up to `size` untagged subjects that were discussed, and as many that were not; `weight` undoes that.

    The choice is by a hash of the id, so that it hardly changes when the forum grows.
    """
    untagged = subjects[subjects["tags"].map(len) == 0]
    untagged = untagged.iloc[pd.util.hash_pandas_object(untagged["subject_id"], index=False).argsort().to_numpy()]
    available = untagged.groupby("discussed")["subject_id"].transform("size")
    return untagged.assign(weight=(available / size).clip(lower=1)).groupby("discussed").head(size).sort_index()


def image_problems(rows: pd.DataFrame) -> pd.DataFrame:
    names = [column.removeprefix("problem:") for column in rows if column.startswith("problem:")]
    return problems(
        {n: rows[["subject_id"]].assign(path=rows[f"path:{n}"], problem=rows[f"problem:{n}"]) for n in names}
    )


def pick(blocks: Iterable[pd.DataFrame], subject_ids: Sequence[str]) -> pd.DataFrame:
    keys = keys_of(tidy_ids(pd.Series(subject_ids, dtype="str"), Path("predict.like")))
    picked = pd.concat(rows[keys_of(rows["subject_id"]).isin(keys)] for rows in blocks)
    if unknown := set(keys) - set(keys_of(picked["subject_id"])):
        raise InputError(f"predict.like: the catalogue has no subject {sample(sorted(unknown))}.")
    return picked


def stream(paths: Iterable[Path | str], shard: int = 0, shards: int = 1) -> Iterator[pd.DataFrame]:
    """A shard's run of consecutive rows, a few thousand at a time."""
    for path in paths:
        file, start = pq.ParquetFile(path, pre_buffer=False), 0
        first, end = (file.metadata.num_rows * each // shards for each in (shard, shard + 1))
        for batch in file.iter_batches(ROWS_AT_ONCE):
            rows = batch[max(first - start, 0) : max(end - start, 0)]
            start += len(batch)
            if len(rows):
                yield rows.to_pandas()
