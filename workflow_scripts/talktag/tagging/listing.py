"""The subjects to be tagged, and the sample of them that stands for the untagged majority."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from talktag.errors import InputError, sample
from talktag.files.blocks import run_of, stream
from talktag.files.ids import keys_of, tidy_ids
from talktag.images.lists import entries, images_of
from talktag.images.refs import Images

# A block in which no subject is tagged does not show this.
TYPES = dict.fromkeys(["tags", "denied"], pa.list_(pa.string()))


def catalogue_subjects(subjects: pd.DataFrame, texts: pd.DataFrame | None) -> pd.DataFrame:
    """`subjects` has its `tags` attached, and `texts` holds joined comments."""
    subjects = subjects[subjects["status"] != "forum_only"]
    table = subjects[["subject_id", "ra", "dec", "comments", "tags", "denied", "labelled"]]
    table = table.assign(discussed=subjects["status"] == "matched")
    return table.assign(text="") if texts is None else table.merge(texts, how="left").fillna({"text": ""})


def sample_background(blocks: Iterable[pd.DataFrame], size: int) -> pd.DataFrame:
    """Up to `size` untagged subjects that were discussed, and as many that were not; `weight` undoes that.

    The choice is by a hash of the id, so that it hardly changes when the forum grows.
    """
    chosen, available = pd.DataFrame(), Counter[bool]()
    for rows in blocks:
        rows = rows[~rows["labelled"]].assign(place=lambda own: available.total() + np.arange(len(own)))
        available.update(rows["discussed"].tolist())
        rows = rows.assign(hash=pd.util.hash_pandas_object(rows["subject_id"], index=False))
        chosen = pd.concat([chosen, rows]).sort_values("hash").groupby("discussed").head(size)
    chosen = chosen.assign(weight=(chosen["discussed"].map(available).astype(float) / size).clip(lower=1))
    return chosen.sort_values("place").drop(columns=["place", "hash"])


def pick(blocks: Iterable[pd.DataFrame], subject_ids: Sequence[str]) -> pd.DataFrame:
    keys = keys_of(tidy_ids(pd.Series(subject_ids, dtype="str"), Path("predict.like")))
    picked = pd.concat(rows[keys_of(rows["subject_id"]).isin(keys)] for rows in blocks)
    if unknown := set(keys) - set(keys_of(picked["subject_id"])):
        raise InputError(f"predict.like: the catalogue has no subject {sample(sorted(unknown))}.")
    return picked


def stream_with_images(
    path: Path | str, listed: Sequence[Path | str], shard: int = 0, shards: int = 1
) -> Iterator[tuple[pd.DataFrame, Images]]:
    """`listed` has the images of the same subjects in the same order, if they have any."""
    lines = islice(entries(*listed), run_of(path, shard, shards).start, None)
    for rows in stream([path], shard, shards):
        yield rows, images_of(islice(lines, len(rows)), rows["subject_id"].tolist())
