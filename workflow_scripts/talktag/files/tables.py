"""Any table that a user hands us, as columns of text."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from talktag.files.columns import Columns, MissingColumn, OpenTable, Wanted, plain_name
from talktag.files.documents import Documents, as_text, dig
from talktag.files.formats import open_table

__all__ = ["Documents", "MissingColumn", "blocks_of", "column_names", "plain_name", "read_blocks", "read_table"]

# A block ends at whichever comes first.
ROWS_PER_BLOCK = 50_000
CHARACTERS_PER_BLOCK = 2**24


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
        return value.decode()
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
