"""Opening a table with the reader for its format. Libraries load only for the formats that need them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from talktag.files.columns import OpenTable, Wanted
from talktag.files.delimited import open_text
from talktag.files.documents import Documents, bson_documents, json_documents, open_documents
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
