"""The catalogue, as one row per subject."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.catalogue.coordinates import find_positions, positions_note, read_positions
from talktag.catalogue.position_columns import resembling_positions
from talktag.errors import InputError
from talktag.files.blocks import MANY_CELLS, MANY_ROWS
from talktag.files.columns import Column, Columns, NumberedRows, OpenTable, Wanted, find, plain_name
from talktag.files.documents import as_text, parsed
from talktag.files.ids import Numbering, keys_of, require_ids, tidy_ids
from talktag.files.tables import blocks_of, open_table, read_blocks
from talktag.settings.sections import Catalogue

# With the id, these tell the header from a title, and the sources from a file's other tables.
USUAL_NAMES = {"ra": ("ra", "raj2000", "radeg", "ra_icrs"), "dec": ("dec", "dej2000", "dedeg", "de_icrs")}
# A table of classifications or comments can serve as a catalogue, and samples get published.
PERSONAL = re.compile(
    r".*((user|volunteer|reviewer|author|classifier)s?(name|login|id|ip|agent)|login|email(address)?)e?s?"
    r"|(comment|discussion)?(user|volunteer|reviewer|author|body)|(board|discussion)(title|description)"
)
MOST_COLUMNS = 900  # as FITS holds 999


@dataclass(frozen=True)
class CatalogueRows:
    """Both tables have a row per subject, under its line number in the file."""

    path: Path
    subjects: pd.DataFrame  # key, subject_id, ra and dec; and `split`, if it was asked for
    cells: pd.DataFrame  # the text of the other columns that were asked for
    note: str = ""  # one line on which columns gave the position
    about: dict[str, Column] = field(default_factory=dict)  # what the file says of each column of `cells`


def read_catalogue(
    catalogue: Catalogue, columns: Collection[str] = (), split_column: str | None = None
) -> CatalogueRows:
    blocks = list(catalogue_blocks(catalogue, columns, split_column))
    subjects, cells = pd.concat(each.subjects for each in blocks), pd.concat(each.cells for each in blocks)
    return CatalogueRows(catalogue.path, subjects, cells, blocks[-1].note)


def catalogue_blocks(
    catalogue: Catalogue, columns: Collection[str] = (), split_column: str | None = None, every_column: bool = False
) -> Iterator[CatalogueRows]:
    """A subject on several rows takes its position and cells from the first. The last note speaks for them all."""
    path = catalogue.path
    named = {"subject_id": catalogue.id, "ra": catalogue.ra, "dec": catalogue.dec, "split": split_column}
    asked = {f"{{{name}}}": name for name in columns}  # in braces, apart from our own names
    required: dict[str, tuple[str, ...]] = {column: (name,) for column, name in (named | asked).items() if name}
    hints = Wanted(USUAL_NAMES | required, USUAL_NAMES.keys() - required.keys())
    with open_table(path, hints, catalogue.encoding, has_comments=True) as table:
        if is_export(table.header):
            table = _subjects_of_export(catalogue, table.header, [name for (name,) in required.values()])
        Wanted(required).locate(table.header, path)  # a missing column is the first thing to report
        if every_column and table.padded_rows:  # a column that nobody asked for must not make the file unreadable
            table = replace(table, rows=table.padded_rows)
        about = _described(table, [*(_fit_to_publish(table.header, catalogue) if every_column else ()), *columns])
        asked = {f"{{{name}}}": name for name in about}
        required |= {column: (name,) for column, name in asked.items()}
        ids = {name for name in about if find(table.header, name) == find(table.header, catalogue.id)}
        positions, otherwise = find_positions(table, catalogue)
        sky = {f"sky {name}": name for position in positions for name in position.names}
        # The position's columns hold those that the user named, which need not be read twice.
        required = {column: names for column, names in required.items() if column not in USUAL_NAMES}
        wanted: Columns = required | {column: (name,) for column, name in sky.items()}
        given = {column: name for column, name in sky.items() if name in (catalogue.ra, catalogue.dec)}
        named_columns = {column: name for column, (name,) in required.items()} | given
        unfilled = {column: name for column, name in named_columns.items() if "." in name and name not in table.header}
        first, wanted = with_first_column(table, wanted, path)
        seen, listed, known, commented, sources = Numbering(), 0, 0, 0, list[str]()
        # A subject's splits are compared over the whole table.
        size = np.inf if split_column else min(MANY_ROWS, MANY_CELLS // len(wanted))
        for rows, is_last in _at_least(size, blocks_of(table, Wanted(wanted), path)):
            if first is not None:
                kept = without_commented_rows(rows, first)
                rows, commented = kept, commented + len(rows) - len(kept)
            if rows.empty:
                raise InputError(f"{path}: has no rows.")
            unfilled = {column: name for column, name in unfilled.items() if (rows[column] == "").all()}
            for name in unfilled.values() if is_last else ():
                raise InputError(f"{path}: {name!r} is empty on every row. Check the name after the dot.")
            rows["subject_id"] = require_ids(rows["subject_id"], path)
            rows["key"] = keys_of(rows["subject_id"])
            if split_column:
                rows["split"] = rows["split"].str.strip().str.lower()
                _check_one_split_each(rows, path)
            listed += len(rows)
            rows = rows[seen.add(rows["key"].tolist())]
            if rows.empty:
                continue

            degrees, used = read_positions(rows[list(sky)].rename(columns=sky), positions, path)
            known += int(degrees.notna().all(axis="columns").sum())
            note = positions_note(known, len(seen), sources := sources + used, otherwise)
            if listed > len(seen):
                note += f" Rows that repeat an earlier row's id were left out: {listed - len(seen):,}."
            if commented:
                note += f" Rows that start with # were left out: {commented:,}."
            subjects = rows[["key", "subject_id", *(["split"] if split_column else [])]]
            cells = {
                name: rows["subject_id"] if name in ids else rows[column].str.strip() for column, name in asked.items()
            }
            subjects = subjects.assign(ra=degrees["ra"], dec=degrees["dec"])
            yield CatalogueRows(path, subjects, pd.DataFrame(cells, rows.index), note, about)


def _fit_to_publish(header: list[str], catalogue: Catalogue) -> list[str]:
    sky = [] if catalogue.coordinates else [catalogue.ra, catalogue.dec, "metadata", *resembling_positions(header)]
    named = (name for name, count in Counter(header).items() if count == 1 and name.strip() and name not in sky)
    return [name for name in named if not PERSONAL.fullmatch(plain_name(name))][:MOST_COLUMNS]


def _described(table: OpenTable, names: Iterable[str]) -> dict[str, Column]:
    """A field within a column goes by the name that it was asked for."""
    sources = {name: find(table.header, name)[0] for name in names}
    return {name: Column(name) if keys else table.columns[place] for name, (place, keys) in sources.items()}


def is_export(header: Sequence[str]) -> bool:
    """Whether a table is a Panoptes classification export, whose subjects can serve as a catalogue."""
    return bool(find(header, "annotations") and (find(header, "subject_data") or find(header, "subject_ids")))


def exported_ids(rows: pd.DataFrame, path: Path) -> pd.Series:
    """Each classification's subject. Before 2016, its id stood only as the key of `subject_data`."""
    if "subject_ids" in rows:
        ids = tidy_ids(rows["subject_ids"], path)
    elif "subject_data" in rows:
        ids = rows["subject_data"].map(lambda cell: ";".join(_fields(parsed(cell)))).astype("str")
    else:
        raise InputError(f"{path}: has no column 'subject_ids' or 'subject_data'. Use the export as it was downloaded.")
    if len(wrong := ids[ids.str.contains(";") | (ids == "")]):
        raise InputError(
            f"{path}, line {wrong.index[0]}: is about {'several subjects' if wrong.iloc[0] else 'no subject'}, and a"
            " vote must be about one."
        )
    return ids


def _fields(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


class ExportedSubjects:
    """A classification export's subjects, with those fields of `subject_data` that are `wanted` or may be positions."""

    def __init__(self, path: Path, wanted: Collection[str] = ()) -> None:
        self.path, self._wanted = path, set(map(plain_name, wanted))
        self._numbers: dict[str, int] = {}
        self._lines: list[int] = []
        self._cells: dict[str, dict[int, str]] = {}  # by column and subject
        self._columns: dict[str, str | None] = {}  # by key; None for one that is not kept

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, ids: pd.Series, data: pd.Series | None, beside: pd.DataFrame | None = None) -> pd.Series:
        """Their numbers, which go by first appearance. `beside` has columns that were added to the export."""
        numbers = pd.Series([self._numbers.setdefault(each, len(self)) for each in ids.tolist()], ids.index, np.int32)
        new = numbers[numbers >= len(self._lines)].drop_duplicates()
        self._lines += new.index.tolist()
        for number, cell in zip(new.tolist(), [] if data is None else data[new.index].tolist(), strict=False):
            for key, value in _fields(next(iter(_fields(parsed(cell)).values()), None)).items():
                if column := self.column(key):
                    self._cells[column][number] = as_text(value)
        for name, cells in () if beside is None else beside.loc[new.index].items():
            self._cells[self.column(str(name)) or ""].update(zip(new.tolist(), cells.tolist(), strict=True))
        return numbers

    def column(self, key: str) -> str | None:
        """Subject sets differ in case, and in the marks that hide a field from volunteers."""
        if key not in self._columns:
            name = key.lstrip("#!/")
            name = next((each for each in self._cells if plain_name(each) == plain_name(name)), name)
            self._columns[key] = name if plain_name(name) in self._wanted or resembling_positions([name]) else None
            if self._columns[key]:
                self._cells.setdefault(name, {})
        return self._columns[key]

    def table(self, id_column: str) -> OpenTable:
        names = [name for name in self._cells if plain_name(name) != plain_name(id_column)]

        def rows(places: list[int]) -> NumberedRows:
            for each, number in self._numbers.items():
                row = [each, *(self._cells[name].get(number, "") for name in names)]
                yield self._lines[number], [row[place] for place in places]

        return OpenTable([Column(name) for name in (id_column, *names)], rows)

    def with_positions(self) -> tuple[pd.DataFrame, list[str]]:
        """`subject_id`, and `ra` and `dec` if there are any; and what to say of them. Votes count even without."""
        subjects = pd.DataFrame({"subject_id": pd.array(list(self._numbers), "str")})
        table = self.table("subject_id")
        if not (positions := find_positions(table, Catalogue(path=self.path, id="subject_id"))[0]):
            return subjects, []
        wanted = Wanted({name: (name,) for position in positions for name in position.names})
        try:
            degrees, used = read_positions(pd.concat(blocks_of(table, wanted, self.path)), positions, self.path)
        except InputError as error:
            return subjects, [f"The positions in subject_data are left out. {error}"]
        note = positions_note(int(degrees.notna().all(axis="columns").sum()), len(self), used, "they are empty")
        return subjects.join(degrees.reset_index(drop=True)), [note]


def _subjects_of_export(catalogue: Catalogue, header: list[str], wanted: Collection[str]) -> OpenTable:
    subjects, usual = ExportedSubjects(catalogue.path, wanted), ("subject_ids", "subject_data")
    added = [name for name in header if not find(usual, name) and subjects.column(name)]
    for rows in read_blocks(catalogue.path, {name: (name,) for name in (*usual, *added)}, usual, catalogue.encoding):
        subjects.add(exported_ids(rows, catalogue.path), rows.get("subject_data"), rows[added])
    return subjects.table(catalogue.id)


def _at_least(size: float, blocks: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    """Each with whether it is the last. A table is judged by its columns, so no block may be a mere few rows."""
    waiting: list[pd.DataFrame] = []
    for block in blocks:
        if sum(map(len, waiting[:-1])) >= size:
            yield pd.concat(waiting[:-1]), False
            del waiting[:-1]
        waiting.append(block)
    yield pd.concat(waiting), True


def with_first_column(table: OpenTable, columns: Columns, path: Path) -> tuple[str | None, Columns]:
    """Our name for the column in which a # marks a comment, if there is one, and `columns` with it."""
    first = table.header[0]
    if not table.is_delimited or table.header.count(first) > 1:
        return None, columns
    # Usually it is the id, and is read anyway.
    name = next((name for name, source in Wanted(columns).locate(table.header, path).items() if source == (0, [])), "")
    return name, columns if name else {**columns, "": (first,)}


def without_commented_rows(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """A first column in which every value starts with # holds no comments."""
    marked = rows[name][rows[name].str.startswith("#")]
    marked = marked[~marked.str.fullmatch(r"#N/A|#[A-Z/0]+[!?]")]  # a spreadsheet's errors
    return rows if len(marked) == (rows[name] != "").sum() else rows.drop(marked.index)


def _check_one_split_each(rows: pd.DataFrame, path: Path) -> None:
    distinct = rows.drop_duplicates(["key", "split"])
    twice = distinct[distinct["key"].duplicated()]
    if len(twice):
        raise InputError(
            f"{path}, row {twice.index[0]}: subject {twice['subject_id'].iloc[0]!r} is in two splits. "
            "Give all of its rows the same one."
        )
