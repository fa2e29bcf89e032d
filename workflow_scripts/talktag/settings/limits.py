"""Sizes past which an input is refused. docs/inputs.md lists them for users."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from talktag.errors import InputError

ARCHIVE_BYTES = 64 * 2**30
# Text compresses about tenfold, and Talk's repeated board descriptions about thirtyfold.
COMPRESSION_RATIO = 300
# Rows that differ take a byte each, however they are compressed. These many are allowed on top.
SPARE_ROWS = 1_000_000
COLUMNS = 20_000
RECORD_CHARACTERS = 16 * 2**20
COMMENT_CHARACTERS = 100_000
IMAGE_PIXELS = 64_000_000
IMAGE_BYTES = 512 * 2**20

Row = TypeVar("Row")


def unpacking_allowance(path: Path) -> int:
    return min(ARCHIVE_BYTES, 2**24 + COMPRESSION_RATIO * path.stat().st_size)


def check_unpacked(size: int, path: Path) -> None:
    if size > unpacking_allowance(path):
        raise InputError(
            f"{path}: unpacks to more than the limit of {ARCHIVE_BYTES >> 30} GiB or {COMPRESSION_RATIO} times "
            "its own size. If you trust it, unpack it and name the file inside, or save it as CSV."
        )


def check_rows(count: int, path: Path) -> None:
    if count > SPARE_ROWS + path.stat().st_size:
        raise InputError(
            f"{path}: has more rows than the limit of {SPARE_ROWS:,} plus one for each byte of the file. "
            "If you trust it, unpack it and name the file inside, or save it as CSV."
        )


def counted(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    rows, allowed = iter(rows), SPARE_ROWS + path.stat().st_size
    yield from islice(rows, allowed)
    for _ in rows:
        check_rows(allowed + 1, path)
