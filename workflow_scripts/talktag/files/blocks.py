"""Tables that need not fit in memory, as streams of blocks of rows."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROWS_AT_ONCE = 4096
# For work that has a cost per block, whatever its size.
MANY_ROWS, MANY_CELLS = 200_000, 2_000_000
BLOCK_BYTES, SORTED_BYTES = 2**23, 2**26
MERGED_ROWS = 1024
COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

# Of the columns whose first block may not show theirs.
Types = Mapping[str, pa.DataType]


def stream(
    paths: Iterable[Path | str],
    shard: int = 0,
    shards: int = 1,
    *,
    rows: int = ROWS_AT_ONCE,
    columns: list[str] | None = None,
) -> Iterator[pd.DataFrame]:
    """Of each Parquet file, a shard's run of consecutive rows."""
    for path in paths:
        file, run, start = pq.ParquetFile(path, pre_buffer=False), run_of(path, shard, shards), 0
        for batch in file.iter_batches(rows, columns=columns):
            if len(own := batch[max(run.start - start, 0) : max(run.stop - start, 0)]):
                yield own.to_pandas()
            start += len(batch)


def run_of(path: Path | str, shard: int, shards: int) -> range:
    count = pq.read_metadata(path).num_rows
    return range(count * shard // shards, count * (shard + 1) // shards)


def as_arrow(blocks: Iterable[pd.DataFrame], types: Types | None = None) -> Iterator[pa.Table]:
    """All with the same schema."""
    schema = None
    for block in blocks:
        if schema is None:
            fields = pa.Schema.from_pandas(block, preserve_index=False)
            schema = pa.schema((field.name, (types or {}).get(field.name, field.type)) for field in fields)
        yield pa.Table.from_pandas(block, schema, preserve_index=False).replace_schema_metadata()


def joined(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Into tables of `size` bytes or a little more."""
    waiting, held = [], 0
    for table in tables:
        waiting.append(table)
        if (held := held + table.nbytes) >= size:
            yield pa.concat_tables(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def sorted_by(
    blocks: Iterable[pd.DataFrame], column: str, scratch: Path, types: Types | None = None
) -> Iterator[pd.DataFrame]:
    """A merge sort by a column of distinct values. Its file in the folder `scratch` goes even if the job is killed."""
    # pandas and Arrow sort only in memory, and SQLite, a row at a time, takes six times as long.
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        writer, runs = None, [range(0)]
        for table in joined(as_arrow(blocks, types), SORTED_BYTES):
            writer = writer or pa.ipc.new_file(file, table.schema, options=COMPRESSED)
            writer.write_table(table.sort_by(column), MERGED_ROWS)
            runs.append(range(runs[-1].stop, writer.stats.num_record_batches))
        if writer:
            writer.close()
            reader = pa.ipc.open_file(file)
            for table in joined(_merged([map(reader.get_batch, run) for run in runs], column), BLOCK_BYTES):
                yield table.sort_by(column).to_pandas()


def _merged(runs: list[Iterator[pa.RecordBatch]], column: str) -> Iterator[pa.Table]:
    """Each table's rows come before all of the next one's."""
    heads: dict[int, pa.RecordBatch] = {}
    while True:
        for number, run in enumerate(runs):
            while len(heads.get(number, ())) < MERGED_ROWS and (batch := next(run, None)) is not None:
                heads[number] = pa.concat_batches([heads[number], batch]) if number in heads else batch
        if not (heads := {number: head for number, head in heads.items() if len(head)}):
            return
        bound = min((head[column][-1] for head in heads.values()), key=lambda value: value.as_py())
        counts = {number: pc.less_equal(head[column], bound).true_count for number, head in heads.items()}
        yield pa.Table.from_batches(head[: counts[number]] for number, head in heads.items() if counts[number])
        heads = {number: head[counts[number] :] for number, head in heads.items()}
