"""Excel workbooks, a row at a time."""

import io
import warnings
import zipfile
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from talktag.errors import InputError, refusing
from talktag.files.columns import Column, NumberedRows, OpenTable, Wanted, from_rows
from talktag.files.delimited import LINES_ABOVE_HEADER
from talktag.settings import limits

UNREADABLE = "is a workbook that cannot be read ({}). Save the sheet as CSV (UTF-8) and name that file."
READING_ERRORS = (zipfile.BadZipFile, LookupError, OSError, SyntaxError, TypeError, ValueError)


def open_workbook(content: bytes, path: Path, wanted: Wanted) -> OpenTable:
    """The first sheet and row that fit best as a header."""
    with refusing(path, UNREADABLE, *READING_ERRORS), warnings.catch_warnings(action="ignore"):  # about styles
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise ValueError("it has an unusual compression")
        limits.check_unpacked(sum(member.file_size for member in members), path)
        candidates = []
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            rows = _rows(sheet, path)
            top = list(islice(rows, LINES_ABOVE_HEADER))
            candidates += [(list(row), top[:at], chain(top[at + 1 :], rows)) for at, (_, row) in enumerate(top)]
    if not candidates:
        raise InputError(f"{path}: is empty.")
    header, titles, below = max(candidates, key=lambda each: (wanted.fit(each[0]), sum(map(bool, each[0])) > 1))
    return from_rows([Column(name) for name in header], below, "\n".join(" ".join(row) for _, row in titles))


def _rows(sheet: Any, path: Path) -> NumberedRows:
    sheet.reset_dimensions()  # some programs state a wrong size
    cells = 0
    with refusing(path, UNREADABLE, *READING_ERRORS):
        for number, row in enumerate(limits.counted(sheet.iter_rows(), path), 1):
            if row:
                cells += len(row)
                limits.check_unpacked(8 * cells, path)
                if any(map(str.strip, texts := list(map(_text, row)))):
                    yield number, texts


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float):
        if abs(value) >= 1e15:  # Excel keeps 15 digits. Spelt so, it is refused as an id.
            return f"{value:.14E}"
        if value == int(value):
            return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)
