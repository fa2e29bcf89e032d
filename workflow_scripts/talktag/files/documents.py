"""JSON and BSON documents, one at a time, so that memory does not grow with the file."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from talktag.errors import InputError, refusing
from talktag.files.columns import Column, NumberedRows, OpenTable
from talktag.settings import limits

_BETWEEN = re.compile(r"[\s,]*")
# Numbers stay as typed: a long id would lose digits as a float. ijson cannot do this reading, as it refuses
# the NaN and the raw tabs that exports converted with Python hold.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)

Documents = Iterable[dict[str, Any]]


def open_documents(read: Documents, path: Path, reshape: Callable[[Documents], Documents]) -> OpenTable:
    found = limits.counted(reshape(limits.counted(read, path)), path)
    if not (top := list(islice(found, 1000))):
        raise InputError(f"{path}: holds no records.")
    header = list(dict.fromkeys(key for document in top for key in document))

    def rows(places: list[int]) -> NumberedRows:
        keys = [header[place] for place in places]
        return enumerate((list(map(document.get, keys)) for document in chain(top, found)), 1)

    return OpenTable([Column(name) for name in header], rows)


def bson_documents(stream: IO[bytes], path: Path) -> Documents:
    import bson

    with refusing(path, "is truncated or not BSON ({}). Dump or copy it again.", bson.InvalidBSON):
        while header := stream.read(4):
            size = int.from_bytes(header, "little")
            if not 4 < size <= limits.RECORD_CHARACTERS:
                raise bson.InvalidBSON(f"a document claims to be {size} bytes long")
            yield bson.decode(header + stream.read(size - 4))


def json_documents(text: IO[str], path: Path) -> Documents:
    """The objects of a JSON array, or of a file with one object after another."""
    buffer, position, count, brackets, in_array = "", 0, 0, 0, False
    while True:
        position = _BETWEEN.match(buffer, position).end()  # type: ignore[union-attr]
        start = buffer[position : position + 1]
        if start == ("]" if in_array else "["):
            in_array, position, brackets = not in_array, position + 1, brackets + 1
            if brackets % 1000 == 0:
                limits.check_rows(brackets // 2, path)
            continue
        if start not in ("{", ""):
            raise InputError(f"{path}: record {count + 1} is not a JSON object. Is this the right file?")
        try:
            document, position = DECODER.raw_decode(buffer, position)
        except RecursionError as error:
            raise InputError(f"{path}: record {count + 1} is nested too deeply to be an export.") from error
        except json.JSONDecodeError as error:
            more = text.read(2**20)
            if not (more or start or in_array):
                return
            if not more or len(buffer) - position > limits.RECORD_CHARACTERS:
                raise InputError(
                    f"{path}: is truncated or damaged at record {count + 1} ({error.msg}), or the record is "
                    f"over the limit of {limits.RECORD_CHARACTERS:,} characters. Download it again."
                ) from error
            buffer, position = buffer[position:] + more, 0
        else:
            count += 1
            yield document


def as_text(value: Any) -> str:
    """A field as text, with Mongo's wrappers ($oid, $date, $numberLong) taken off."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$"):
        return as_text(next(iter(value.values())))
    if isinstance(value, list):
        return ";".join(map(as_text, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


@lru_cache(maxsize=4)  # several names often lead into one cell
def parsed(cell: str) -> Any:
    """None if the cell does not hold JSON."""
    try:
        return DECODER.decode(cell)
    except (json.JSONDecodeError, RecursionError):
        return None


def dig(value: Any, keys: list[str]) -> Any:
    """Follow a dotted name into objects, arrays and cells that hold JSON; None where it leads nowhere."""
    if not keys:
        return value
    if isinstance(value, str):
        value = parsed(value)
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        for count in range(1, len(keys) + 1):  # a key may itself hold dots
            found = dig(_field(value, ".".join(keys[:count])), keys[count:])
            if found is not None:
                return found
    return None


def _field(document: dict[str, Any], key: str) -> Any:
    if key in document:
        return document[key]
    lowered = {name.lower(): name for name in reversed(document)}
    # Panoptes hides a subject's metadata from volunteers by a mark before its key.
    spellings = (mark + key.lower() for mark in ("", "#", "!", "//"))
    return next((document[lowered[each]] for each in spellings if each in lowered), None)
