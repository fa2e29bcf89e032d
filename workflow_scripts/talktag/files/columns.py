"""A table's columns: what its header and its row of units say of them, and finding those that are wanted by name."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Any, NamedTuple

from talktag.errors import InputError, sample

Columns = Mapping[str, Sequence[str]]
NumberedRows = Iterator[tuple[int, Sequence[Any]]]

# Tables spell these in more ways than astropy's parser of units knows.
ANGLE_UNITS = {
    "h:m:s": r"h+m+s*|hours?min(ute)?s?sec(ond)?s?",
    "d:m:s": r"d+m+s*|°[′'].*",
    "degrees": r"(dec(imal)?)?deg(ree)?s?|°|d",
    "hours": r"(dec(imal)?)?(h|hrs?|hours?|hourangle)",
    "radians": r"rad(ian)?s?",
}
NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d*)?\s*")


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    ucd: str = ""
    description: str = ""
    frame: str = ""  # the system and equinox, as the file spells them
    dtype: str = ""  # str, bool, float32 or float64, if the file says so
    decimal_comma: bool = True  # not where commas also part the cells: "12,13" is then as likely a list


@dataclass(frozen=True)
class OpenTable:
    """A table of any format, whose header has been read."""

    columns: list[Column]
    rows: Callable[[list[int]], NumberedRows]  # the cells at these places, under their line or record number
    notes: str = ""  # titles and comments above the header
    is_delimited: bool = False  # then every cell is text
    padded_rows: Callable[[list[int]], NumberedRows] | None = None  # `rows`, if one may lack its last cells

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]


class Source(NamedTuple):
    place: int  # in the header
    keys: list[str]  # that lead on into the column's cells


class MissingColumn(InputError):
    def __init__(self, path: Path, names: Sequence[str], header: Sequence[str]) -> None:
        self.header = list(header)
        wanted = " or ".join(map(repr, names))
        # A first line of data could be somebody's comment, so it is not quoted.
        if any(re.search(r"@|^\d{5}|\d{4}-\d\d-\d\d|.{80}", name) for name in header):
            advice = "It seems to have no header line. Add one."
        else:
            advice = f"Its columns are {sample(header, 30)}. Rename the column, or give its name in the configuration."
        super().__init__(f"{path}: has no column {wanted}. {advice}")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_#\ufeff-]+", "", name).casefold()


def find(header: Sequence[str], name: str) -> list[Source]:
    head, *keys = name.split(".")
    plain = [plain_name(column) for column in header]
    return (
        [Source(place, []) for place, column in enumerate(header) if column == name]
        or [Source(place, []) for place, column in enumerate(header) if column.strip().lower() == name.lower()]
        or [Source(place, []) for place, column in enumerate(plain) if column == plain_name(name)]
        or [Source(place, keys) for place, column in enumerate(plain) if keys and column == plain_name(head)]
    )


class Wanted:
    """The columns to read, each by the first of its names that the file has."""

    def __init__(self, columns: Columns, optional: Collection[str] = ()) -> None:
        self.columns, self.required = columns, columns.keys() - set(optional)
        self._spellings = {
            column: {plain_name(part) for name in names for part in (name, name.partition(".")[0])}
            for column, names in columns.items()
        }

    def _among(self, header: Iterable[str]) -> set[str]:
        plain = set(map(plain_name, set(header)))
        return {column for column, spellings in self._spellings.items() if not spellings.isdisjoint(plain)}

    def fit(self, header: Iterable[str]) -> int:
        """How many of them a possible header has."""
        return len(self._among(header))

    def all_in(self, header: Iterable[str]) -> bool:
        """All that are required, and at least one."""
        found = self._among(header)
        return bool(found) and self.required <= found

    def locate(self, header: list[str], path: Path) -> dict[str, Source]:
        sources = {}
        for column, names in self.columns.items():
            found = next(filter(None, (find(header, name) for name in names)), [])
            if len(found) > 1:
                raise InputError(f"{path}: has {len(found)} columns named {header[found[0].place]!r}. Keep one.")
            if found:
                sources[column] = found[0]
            elif column in self.required:
                raise MissingColumn(path, names, header)
        return sources


def angle_unit(text: str) -> str | None:
    bare = re.sub(r'[\s:.()\[\]{}"#$\\^]+', "", text[:40].lower().replace("circ", "°"))
    return next((unit for unit, pattern in ANGLE_UNITS.items() if re.fullmatch(pattern, bare)), None)


def _is_rule(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return "--" in "".join(filled).replace("=", "-") and all(set(cell) <= set("-=+:| ") for cell in filled)


def take_units(columns: list[Column], rows: NumberedRows) -> tuple[list[Column], NumberedRows]:
    """Move a row of units from the top of the data into `columns`, and drop rows of dashes around it."""
    top = list(islice(rows, 3))
    texts = [["" if cell is None else str(cell).strip() for cell in row] for _, row in top]
    for cells, below in pairwise([*texts, []]):
        if not _is_rule(cells):
            angles = sum(map(bool, map(angle_unit, cells)))
            has_units = (angles > 1 and len(cells) > 2) or (_is_rule(below) and (angles or "" in cells))
            if not has_units or any(map(NUMBER.fullmatch, cells)):
                break
            units = chain(cells, repeat(""))
            columns = [replace(column, unit=column.unit or unit) for column, unit in zip(columns, units, strict=False)]
        top.pop(0)
    return columns, chain(top, rows)


def from_rows(columns: list[Column], rows: NumberedRows, notes: str) -> OpenTable:
    """For a format that is read in whole rows, of which the first may hold units."""
    columns, rows = take_units(columns, rows)

    def cells(places: list[int]) -> NumberedRows:
        return ((number, [row[place] if place < len(row) else "" for place in places]) for number, row in rows)

    return OpenTable(columns, cells, notes)
