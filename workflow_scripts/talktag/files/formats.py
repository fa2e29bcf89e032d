"""Opening a table with the reader for its format. Libraries load only for the formats that need them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from talktag.files import delimited, documents, limits
from talktag.files.columns import Column, NumberedRows, OpenTable, Wanted
from talktag.files.errors import InputError
from talktag.files.streams import decoded, open_bytes, seekable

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
# The description of a CDS table's columns can run to hundreds of lines.
LINES_FOR_ASTROPY = 1500

Documents = Iterable[dict[str, Any]]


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

    In a table that `has_comments`, a line of text that starts with # is skipped.
    """
    with open_bytes(path) as (stream, suffix):
        start = stream.peek(16).removeprefix(b"\xef\xbb\xbf")
        kind = next((kind for mark, kind in SIGNATURES.items() if start.startswith(mark)), SUFFIXES.get(suffix))
        if suffix in OTHER_WORKBOOKS:
            raise InputError(f"{path}: is a workbook. Save the sheet as CSV (UTF-8) or .xlsx, and name that file.")
        if suffix in documents.SUFFIXES:
            yield _open_documents(reshape(documents.documents(stream, suffix, path, encoding)), path)
        elif kind == ".parquet":
            from talktag.files.parquet import open_parquet

            yield open_parquet(seekable(stream), path)
        elif kind == ".xlsx":
            from talktag.files.workbooks import open_workbook

            yield open_workbook(stream.read(), path, wanted)
        elif kind:
            from talktag.files.typed import open_typed

            yield open_typed(seekable(stream), kind, path, wanted)
        else:
            with decoded(stream, path, encoding) as text:
                yield _open_text(text, path, wanted, unquoted, header_optional, has_comments)


def _open_documents(found: Documents, path: Path) -> OpenTable:
    found = limits.counted(found, path)
    top = list(islice(found, 1000))
    if not top:
        raise InputError(f"{path}: holds no records.")
    header = list(dict.fromkeys(key for document in top for key in document))

    def rows(places: list[int]) -> NumberedRows:
        keys = [header[place] for place in places]
        return enumerate((list(map(document.get, keys)) for document in chain(top, found)), 1)

    return OpenTable([Column(name) for name in header], rows)


def _open_text(
    text: IO[str],
    path: Path,
    wanted: Wanted,
    unquoted: Callable[[list[str]], bool],
    header_optional: bool,
    has_comments: bool,
) -> OpenTable:
    lines = delimited.lines_of(text, path)
    top = delimited.top_of(lines)
    layout = delimited.find_layout(top, path, wanted, header_optional)
    if not (header_optional or delimited.is_convincing(layout, top, wanted)):
        from talktag.files.aligned import open_aligned

        top += delimited.top_of(lines, LINES_FOR_ASTROPY)
        table = open_aligned(top, lines, path, wanted)
        if table and (wanted.all_in(table.header) or not wanted.fit(layout.header)):
            return table
    if not wanted.all_in(layout.header):  # that is the fault to report, and not a row that does not match the header
        return OpenTable([Column(name) for name in layout.header], lambda places: iter(()))
    return delimited.open_delimited(
        top, lines, layout, path, unquoted=unquoted(layout.header), has_comments=has_comments
    )
