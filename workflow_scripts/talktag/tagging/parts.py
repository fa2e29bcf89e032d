"""Dealing subjects into parts, each of which is tagged and stored as one.

A part holds subjects of one tile, and their ids decide where it ends. So a subject that comes or goes changes only
its own part.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from talktag.files.blocks import COMPRESSED, as_arrow, sorted_by
from talktag.images.lists import as_json, from_json
from talktag.images.refs import ImageFile, Images, Located, Problem
from talktag.machine.disk import atomic
from talktag.tagging.listing import TYPES

# Two in three parts end at an id, before they are full.
ONE_ID_IN, MOST_SUBJECTS = 3072, 4096


def deal(blocks: Iterable[tuple[pd.DataFrame, Images]], path: Path) -> None:
    """Into an Arrow file with a batch per part. Rows keep their columns, and gain `row` and `images`."""
    with atomic(path) as stream:
        writer = None
        for part in as_arrow(_cut(sorted_by(_labelled(blocks), "order", path.parent, TYPES)), TYPES):
            writer = writer or pa.ipc.new_file(stream, part.schema, options=COMPRESSED)
            writer.write_table(part.combine_chunks())
        assert writer, "there are no subjects"
        writer.close()


def _labelled(blocks: Iterable[tuple[pd.DataFrame, Images]]) -> Iterator[pd.DataFrame]:
    start = 0
    for rows, images in blocks:
        own = [{name: each[row] for name, each in images.items()} for row in range(len(rows))]
        tiles = [tuple(ref.path for ref in each.values() if not isinstance(ref, ImageFile | Problem)) for each in own]
        names = {each: json.dumps(each) for each in set(tiles)}
        yield rows.assign(
            row=start + np.arange(len(rows)),
            images=list(map(as_json, own)),
            order=[f"{names[each]}{row:012}" for row, each in enumerate(tiles, start)],
        )
        start += len(rows)


def _cut(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    rest = None
    for block in blocks:
        rows = pd.concat([rest, block], ignore_index=True)
        tiles = rows["order"].str[:-12]
        hashes = pd.util.hash_pandas_object(rows["subject_id"], index=False, categorize=False)
        firsts = np.flatnonzero((tiles != tiles.shift()) | (hashes % ONE_ID_IN == 0))
        starts = [start for first, end in pairwise([*firsts, len(rows)]) for start in range(first, end, MOST_SUBJECTS)]
        yield from (rows.iloc[start:end].drop(columns="order") for start, end in pairwise(starts))
        rest = rows.iloc[starts[-1] :]
    if rest is not None:
        yield rest.drop(columns="order")


def _batches(path: Path | str, shard: int, shards: int) -> Iterator[pa.RecordBatch]:
    with Path(path).open("rb") as stream:
        reader = pa.ipc.open_file(stream)
        yield from map(reader.get_batch, range(shard, reader.num_record_batches, shards))


def parts_of(path: Path | str, shard: int = 0, shards: int = 1) -> Iterator[pd.DataFrame]:
    return (batch.to_pandas() for batch in _batches(path, shard, shards))


def count_subjects(path: Path | str, shard: int = 0, shards: int = 1) -> int:
    return sum(map(len, _batches(path, shard, shards)))


def images_in(part: pd.DataFrame) -> dict[str, list[Located]]:
    own = list(map(from_json, part["images"].tolist()))
    return {name: [each[name] for each in own] for name in own[0]}
