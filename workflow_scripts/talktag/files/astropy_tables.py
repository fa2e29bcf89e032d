"""Tables that astropy reads: FITS, VOTable, ECSV, and text such as CDS, IPAC or columns set apart by spaces."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits, votable
from astropy.io.ascii import AllType
from astropy.table import Table

from talktag.errors import InputError, refusing
from talktag.files.columns import Column, NumberedRows, OpenTable, Wanted, angle_unit, from_rows
from talktag.settings import limits

READING_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, expat.ExpatError, fits.VerifyError)
FITS_BYTES_AT_ONCE = 2**24

# Whatever type a column claims, so that an id keeps its zeros and digits.
AS_TEXT = {"*": [(lambda cells: np.array(cells, dtype=object), AllType)]}


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    fault = f"cannot be read as a {kind} table ({{}})."
    with refusing(path, fault, *READING_ERRORS), warnings.catch_warnings(action="ignore"):  # about the standards
        yield


def open_typed(stream: IO[bytes], kind: str, path: Path, wanted: Wanted) -> OpenTable:
    with _reading(path, kind):
        if kind == ".ecsv":
            lines = stream.read().decode("utf-8-sig").splitlines()
            limits.check_rows(len(lines), path)
            # Every cell of a text column takes the room of the longest.
            limits.check_unpacked(len(lines) * max(len(line) for line in lines if line[:1] != "#"), path)
            return _from_astropy(Table.read(lines, format="ascii.ecsv"))
        return _open_fits(stream, path, wanted) if kind == ".fits" else _open_votable(stream.read(), path, wanted)


def _from_astropy(table: Table, declared: dict[str, Column] | None = None) -> OpenTable:
    """`declared` holds what the file says of its columns, where astropy does not keep all of it."""
    columns, values = [], []
    for name, column in table.columns.items():
        if isinstance(column, SkyCoord):
            for axis in ("ra", "dec"):
                columns.append(Column(f"{name}.{axis}", "deg", f"pos.eq.{axis}", frame="ICRS"))
                values.append(getattr(column.icrs.spherical, "lon" if axis == "ra" else "lat").deg)
            continue
        said, info = (declared or {}).get(name, Column(name)), column.info
        unit = said.unit or str(getattr(column, "unit", None) or "")
        ucd = said.ucd or str((info.meta or {}).get("ucd", ""))
        values.append(column if isinstance(column, np.ndarray) else np.array(list(map(str, column))))
        description = said.description or info.description or ""
        columns.append(Column(name, unit, ucd, description, said.frame, _declared_type(values[-1])))
    # IDL, and TOPCAT's column-oriented FITS, write one row that holds an array for each column.
    if len(table) == 1 and all(each.ndim > 1 and each.shape[1] == values[0].shape[1] for each in values):
        values = [each[0] for each in values]

    def rows(places: list[int]) -> NumberedRows:
        for start in range(0, len(values[0]), 10_000):
            cells = (values[place][start : start + 10_000].tolist() for place in places)
            yield from enumerate(zip(*cells, strict=True), start + 1)

    frame = _frame_in_keywords(table.meta)
    return OpenTable([replace(column, frame=column.frame or frame) for column in columns], rows)


def _declared_type(values: np.ndarray) -> str:
    name = "str" if values.dtype.kind in "SU" else values.dtype.name
    return name if values.ndim == 1 and name in ("str", "bool", "float32", "float64") else ""


def _frame_in_keywords(keywords: Any) -> str:
    names = ("RADESYS", "RADECSYS", "EQUINOX")
    return " ".join(str(keywords[name]) for name in (*names, *map(str.lower, names)) if keywords.get(name))


def _best(headers: list[list[str]], wanted: Wanted) -> list[int]:
    """Which of a file's tables to read. If none will do, the widest has the columns to show in the error."""
    if not headers:
        raise ValueError("No table found")
    ranks = [(True, wanted.fit(names)) if wanted.all_in(names) else (False, len(names)) for names in headers]
    return [place for place, rank in enumerate(ranks) if rank == max(ranks)]


def _open_fits(stream: IO[bytes], path: Path, wanted: Wanted) -> OpenTable:
    extensions = fits.open(stream, memmap=False, character_as_bytes=True)
    tables = [each for each in extensions if isinstance(each, fits.BinTableHDU | fits.TableHDU)]
    chosen = tables[_best([each.columns.names for each in tables], wanted)[0]]
    header, count, width = chosen.header, chosen.header["NAXIS2"], chosen.header["NAXIS1"]
    limits.check_rows(count, path)
    limits.check_unpacked(count * width, path)
    frame = _frame_in_keywords(header) or _frame_in_keywords(extensions[0].header)
    declared = {}
    for number, column in enumerate(chosen.columns, 1):
        if re.match(r"1?[PQ]", column.format):  # arrays of any length, which may all point at the same bytes
            limits.check_unpacked(8 * int(np.asarray(chosen.data)[column.name][:, 0].sum()), path)
        if len(chosen.data) == 1:
            limits.check_rows(math.prod(column.dtype.shape), path)
        unit, ucd, description = (str(header.get(f"{key}{number}", "")) for key in ("TUNIT", "TUCD", "TCOMM"))
        declared[column.name] = Column(column.name, unit, ucd, description, frame)
    # Arrays of any length lie behind the last row.
    step = count if header["PCOUNT"] else max(FITS_BYTES_AT_ONCE // max(width, 1), 2)

    def run_from(start: int) -> OpenTable:
        run = chosen
        with _reading(path, ".fits"):
            if step < count:
                (own := header.copy())["NAXIS2"] = min(step, count - start)
                stream.seek(chosen.fileinfo()["datLoc"] + start * width)
                content = own.tostring().encode() + stream.read(own["NAXIS2"] * width)
                run = type(chosen).fromstring(content, character_as_bytes=True, uint=True)
            return _from_astropy(Table.read(run, format="fits", unit_parse_strict="silent"), declared)

    def rows(places: list[int]) -> NumberedRows:
        for start in range(0, count, step or 1):
            yield from ((start + line, row) for line, row in (run_from(start) if start else first).rows(places))

    return replace(first := run_from(0), rows=rows)


def _check_votable(content: bytes, path: Path) -> None:
    """astropy sets aside the room that a file claims to need, and fetches the data that it links to."""
    room = row_bytes = rows = claimed = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal room, row_bytes, rows, claimed
        if tag == "TD":
            return
        tag = tag.rpartition(":")[2]
        if tag == "TR":
            rows += 1
        elif tag == "TABLE":
            room += row_bytes * max(rows, claimed, 512)
            rows, claimed = 0, int(attributes.get("nrows") or 0)
            row_bytes *= "ref" in attributes  # then it has the fields of an earlier table
            limits.check_rows(claimed, path)
        elif tag in ("FIELD", "PARAM"):
            size = 4 * math.prod(map(int, re.findall(r"\d+", attributes.get("arraysize", ""))))
            row_bytes, room = (row_bytes + size, room) if tag == "FIELD" else (row_bytes, room + size)
        elif tag == "STREAM" and "href" in attributes:
            raise InputError(f"{path}: only links to its data. Save the table with the data inside it.")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(content, True)
    limits.check_rows(rows, path)
    limits.check_unpacked(room + row_bytes * max(rows, claimed, 512), path)


def _open_votable(content: bytes, path: Path, wanted: Wanted) -> OpenTable:
    _check_votable(content, path)
    document = votable.parse(io.BytesIO(content), verify="ignore")
    tables = list(document.iter_tables())
    headers = [[field.name for field in table.fields] for table in tables]
    best, *others = _best(headers, wanted)
    if others and wanted.all_in(headers[best]):
        raise InputError(f"{path}: holds {1 + len(others)} tables with these columns. Save the one that you mean.")
    limits.check_rows(len(tables[best].array), path)

    systems = {each.ID: f"{each.system} {each.equinox or ''}" for each in document.iter_coosys()}
    only = next(iter(systems.values())) if len(set(systems.values())) == 1 else ""
    declared = {
        field.name: Column(field.name, frame=systems.get(field.ref, only if "FK" in only and "ecl" not in only else ""))
        for field in tables[best].fields
    }
    return _from_astropy(tables[best].to_table(use_names_over_ids=True), declared)


def _names(line: str) -> str:
    return line.strip().lstrip("#")


def _read_text(lines: list[str], header_line: int | None) -> Table:
    """Without a `header_line`, astropy finds the format."""
    if header_line is None:
        return Table.read(lines, format="ascii", converters=AS_TEXT, fast_reader=False)
    table = [_names(lines[header_line]), *lines[header_line + 1 :]]
    return Table.read(table, format="ascii.basic", guess=False, delimiter=r"\s", converters=AS_TEXT, fast_reader=False)


def open_aligned(top: list[str], rest: Iterator[str], path: Path, wanted: Wanted) -> OpenTable | None:
    """None if the `top` lines are not such a table. Then the `rest` is left unread."""
    lines = [line.rstrip("\r\n") for line in top]
    if max(len(line.split()) for line in lines) > limits.COLUMNS:
        return None
    first_row = next((at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
    # astropy looks for names on the first line, but source finders put them among other comments.
    fitting = max(range(len(lines)), key=lambda at: (wanted.fit(_names(lines[at]).split()), -abs(first_row - at)))
    headers = {}
    with _reading(path, "text"):
        for header_line in dict.fromkeys((None, max(first_row - 1, 0), fitting)):
            with suppress(*READING_ERRORS):
                names = _read_text(lines, header_line).colnames
                if len(names) > 1 and names[0] != "col1":  # astropy's name for a column without one
                    headers[header_line] = names
        is_header = wanted.all_in(_names(lines[fitting]).split()) and not re.search("[,;|]", lines[fitting])
        if is_header and not any(map(wanted.all_in, headers.values())):
            _read_text(lines, fitting)  # to say why its rows do not match it
        if not headers:
            return None
        header_line = max(headers, key=lambda each: wanted.fit(headers[each]))
        if wanted.all_in(headers[header_line]):
            lines += (line.rstrip("\r\n") for line in rest)
        limits.check_unpacked(len(lines) * len(headers[header_line]), path)
        table = _from_astropy(_read_text(lines, header_line))

    units = _commented_units(lines[: first_row + 1], table.header)
    columns = [replace(column, unit=column.unit or units.get(column.name, "")) for column in table.columns]
    ipac_keywords = [line for line in top if re.match(r"\\( |\w+\s*=)", line)]
    notes = "\n".join(lines[: max(first_row, header_line or 0)] + ipac_keywords)
    return from_rows(columns, table.rows(list(range(len(columns)))), notes)


def _commented_units(lines: list[str], header: list[str]) -> dict[str, str]:
    """Units in a comment under the names. Where some columns have none, each stands below its name."""
    for above, below in pairwise(lines):
        if _names(above).split() == header and below.startswith("#") and any(map(angle_unit, below.split())):
            names, units = (list(re.finditer(r"[^\s#]+", line)) for line in (above, below))
            if len(names) == len(units):
                return {name[0]: unit[0] for name, unit in zip(names, units, strict=True)}
            under = {column: unit[0] for unit in units for column in range(*unit.span())}
            return {name[0]: under[column] for name in names for column in range(*name.span()) if column in under}
    return {}
