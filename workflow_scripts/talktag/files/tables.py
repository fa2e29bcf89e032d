"""Any table that a user hands us, as columns of text. Libraries load only for the formats that need them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.files.columns import Columns, OpenTable, Wanted
from talktag.files.delimited import open_text
from talktag.files.documents import Documents, as_text, bson_documents, dig, json_documents, open_documents
from talktag.files.streams import decoded, open_bytes, seekable

# A block ends at whichever comes first.
ROWS_PER_BLOCK = 50_000
CHARACTERS_PER_BLOCK = 2**24

OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
SUFFIXES = {
    **dict.fromkeys((".fits", ".fit", ".fts"), ".fits"),
    **dict.fromkeys((".vot", ".votable", ".xml"), ".vot"),
    **dict.fromkeys((".parquet", ".pq"), ".parquet"),
    ".ecsv": ".ecsv",
    ".xlsx": ".xlsx",
}
# These formats name themselves in their first bytes.
SIGNATURES = {
    b"SIMPLE  =": ".fits",
    b"<?xml": ".vot",
    b"<VOTABLE": ".vot",
    b"PAR1\x15": ".parquet",
    b"# %ECSV": ".ecsv",
}


def read_table(
    path: Path, columns: Columns, optional: Collection[str] = (), encoding: str = "utf-8", **options: Any
) -> pd.DataFrame:
    """Read `columns`, each from the first of its names that the file has. Empty cells are "".

    Names match without regard to case, spaces and underscores, and `a.b` looks inside the JSON in `a`.
    Optional columns that the file lacks are left out. The index is the line or record number.
    The `options` are those of `open_table`.
    """
    return pd.concat(read_blocks(path, columns, optional, encoding, **options))


def read_blocks(
    path: Path, columns: Columns, optional: Collection[str] = (), encoding: str = "utf-8", **options: Any
) -> Iterator[pd.DataFrame]:
    """What `read_table` gives, in one or more blocks. For delimited text and JSON, only a block is in memory."""
    with open_table(path, wanted := Wanted(columns, optional), encoding, **options) as table:
        yield from blocks_of(table, wanted, path)


def column_names(path: Path, encoding: str) -> list[str]:
    # Wanting a column that no table has leaves the choice of header to the file's own shape.
    with open_table(path, Wanted({"": ("\0",)}), encoding) as table:
        return table.header


def blocks_of(table: OpenTable, wanted: Wanted, path: Path) -> Iterator[pd.DataFrame]:
    sources = wanted.locate(table.header, path)
    rows = table.rows([source.place for source in sources.values()])
    keys = [source.keys for source in sources.values()]
    if any(keys) or not table.is_delimited:
        rows = ((line, list(map(_text, row, keys))) for line, row in rows)
    is_first = True
    while True:
        lines: list[int] = []
        cells: list[str] = []
        size = 0
        for line, row in rows:
            lines.append(line)
            cells += row
            size += sum(map(len, row))
            if size > CHARACTERS_PER_BLOCK or len(lines) == ROWS_PER_BLOCK:
                break
        if not (lines or is_first):
            return
        is_first = False
        block = {name: _array(cells[at :: len(sources)]) for at, name in enumerate(sources)}
        yield pd.DataFrame(block, index=np.array(lines, dtype=np.int64))


def _text(value: Any, keys: list[str]) -> str:
    if keys:
        value = dig(value.decode() if isinstance(value, bytes) else _listed(value), keys)
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        # Past 2**53 a float has lost digits. Spelt as a spreadsheet would, it is refused as an id.
        return "" if value != value else f"{value:.15E}" if abs(value) >= 2**53 else str(value)
    return as_text(_listed(value))


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _array(texts: list[str]) -> pd.api.extensions.ExtensionArray:
    try:
        return pd.array(texts, dtype="str")
    except UnicodeEncodeError:  # JSON can hold half of an emoji, cut off by a length limit
        return pd.array([text.encode(errors="replace").decode() for text in texts], dtype="str")


@contextmanager
def open_table(
    path: Path,
    wanted: Wanted,
    encoding: str,
    reshape: Callable[[Documents], Documents] = lambda found: found,
    unquoted: Callable[[list[str]], bool] = lambda header: False,
    header_optional: bool = False,
    has_comments: bool = False,
) -> Iterator[OpenTable]:
    """The `wanted` columns show which line is the header, and which of several tables is meant.

    `reshape` sees JSON and BSON records first. The other options are for text: a header may show that its tab-separated
    cells are `unquoted`, the wanted columns may stand in their order under no header, and # may start a comment.
    """
    with open_bytes(path) as (stream, suffix):
        start = stream.peek(16).removeprefix(b"\xef\xbb\xbf")
        kind = next((kind for mark, kind in SIGNATURES.items() if start.startswith(mark)), SUFFIXES.get(suffix))
        if suffix in OTHER_WORKBOOKS:
            raise InputError(f"{path}: is a workbook. Save the sheet as CSV (UTF-8) or .xlsx, and name that file.")
        if suffix == ".bson":
            yield open_documents(bson_documents(stream, path), path, reshape)
        elif suffix in (".json", ".jsonl", ".ndjson"):
            with decoded(stream, path, encoding) as text:
                yield open_documents(json_documents(text, path), path, reshape)
        elif kind == ".parquet":
            from talktag.files.parquet import open_parquet

            yield open_parquet(seekable(stream), path)
        elif kind == ".xlsx":
            from talktag.files.workbooks import open_workbook

            yield open_workbook(stream.read(), path, wanted)
        elif kind:
            from talktag.files.astropy_tables import open_typed

            yield open_typed(seekable(stream), kind, path, wanted)
        else:
            with decoded(stream, path, encoding) as text:
                yield open_text(text, path, wanted, unquoted, header_optional, has_comments)
