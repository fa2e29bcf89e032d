"""Tables as text: finding the header and the delimiter, and reading the rows with `csv`.

The sniffers of `csv`, pandas and astropy are misled by titles, notes and rows of units. The wanted names are not.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from talktag.errors import InputError
from talktag.files.columns import Column, NumberedRows, OpenTable, Wanted, angle_unit, take_units
from talktag.settings import limits

DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 50
COMMENTS_ABOVE_HEADER = 5000
# The description of a CDS table's columns can run to hundreds of lines.
LINES_FOR_ASTROPY = 1500
csv.field_size_limit(limits.RECORD_CHARACTERS)

NUMERIC = re.compile(r"[+-]?\d")
# Such as `# 5 rows` or `+----+`. A hashtag could be the rest of a broken comment.
CLOSING_LINE = re.compile(r"(?i)#( |end\b).*|[-=+]{3,}")
VIZIER_NOTE = re.compile(r"#(Column|Coosys|INFO|Table)\t")
VIZIER_COLUMN = re.compile(r"^#Column\t([^\t\n]+)\t[^\t\n]*\t([^\t\n]*)(?:\t\[ucd=([^\]\n]*))?", re.MULTILINE)


class Layout(NamedTuple):
    header: list[str]
    line: int  # of the header, from 0
    delimiter: str


def open_text(
    text: IO[str],
    path: Path,
    wanted: Wanted,
    unquoted: Callable[[list[str]], bool],
    header_optional: bool,
    has_comments: bool,
) -> OpenTable:
    """As delimited text if it looks so, and otherwise as whatever astropy takes it for."""
    lines = _lines_of(text, path)
    top = top_of(lines)
    layout = find_layout(top, path, wanted, header_optional)
    if not (header_optional or _is_convincing(layout, top, wanted)):
        from talktag.files.astropy_tables import open_aligned

        top += top_of(lines, LINES_FOR_ASTROPY)
        table = open_aligned(top, lines, path, wanted)
        if table and (wanted.all_in(table.header) or not wanted.fit(layout.header)):
            return table
    if not wanted.all_in(layout.header):  # that is the fault to report, and not a row that does not match the header
        return OpenTable([Column(name) for name in layout.header], lambda places: iter(()))

    notes = "".join(top[: max(layout.line, 0)])
    described = {name: (ucd, description) for name, description, ucd in VIZIER_COLUMN.findall(notes)}
    decimal_comma = layout.delimiter != ","
    columns = [Column(name, "", *described.get(name, ("", "")), decimal_comma=decimal_comma) for name in layout.header]
    is_quoted = not (layout.delimiter == "\t" and unquoted(layout.header))
    below = chain(top[layout.line + 1 :], lines)
    columns, rows = take_units(columns, _rows(below, layout, path, is_quoted, has_comments or notes.startswith("#")))
    cells = partial(_cells, rows, path)
    return OpenTable(columns, cells, notes, is_delimited=True, padded_rows=partial(cells, padded=True))


def _lines_of(text: IO[str], path: Path) -> Iterator[str]:
    for line in limits.counted(iter(partial(text.readline, limits.RECORD_CHARACTERS), ""), path):
        if len(line) == limits.RECORD_CHARACTERS:
            raise InputError(f"{path}: has a line over the limit of {limits.RECORD_CHARACTERS:,} characters.")
        if "\0" in line:
            raise InputError(f"{path}: holds NUL bytes, so it is not text in the stated `encoding`.")
        yield line


def top_of(lines: Iterator[str], count: int = LINES_ABOVE_HEADER) -> list[str]:
    """The next `count` lines that are not comments, with the comments among them."""
    top, size = [], 0
    for line in lines:
        top.append(line)
        count, size = count - (line[0] != "#"), size + len(line)
        if not count or len(top) == COMMENTS_ABOVE_HEADER or size > 2**22:
            break
    return top


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_data(line: str) -> bool:
    return bool(line.strip()) and line[0] not in "#\\"  # IPAC's comments start with a backslash


def find_layout(top: list[str], path: Path, wanted: Wanted, header_optional: bool) -> Layout:
    """The line, and the delimiter, that fit best as a header."""
    if not "".join(top).strip():
        raise InputError(f"{path}: is empty.")
    rows = {each: [[] if VIZIER_NOTE.match(line) else _split(line, each) for line in top] for each in DELIMITERS}
    widths = {each: Counter(len(row) for row in rows[each] if row) for each in DELIMITERS}
    first = next((index for index, line in enumerate(top) if _is_data(line)), len(top) - 1)

    def rank(layout: Layout) -> tuple[int, ...]:
        # With no fit at all, the likeliest header is the first line that splits, or a comment right above numbers.
        width, first_row = len(layout.header), rows[layout.delimiter][first]
        is_comment = top[layout.line][0] == "#"
        is_remark = is_comment and not (width == len(first_row) and any(map(NUMERIC.match, first_row)))
        # A title may hold a comma, but is not as wide as the rows, or fills a single cell.
        is_title = widths[layout.delimiter][width] < 2 or sum(map(bool, layout.header)) < 2
        nearness = layout.line if is_comment and layout.line < first else -layout.line
        return wanted.fit(layout.header), width > 1, not is_remark, not is_title, nearness, width

    best = max((Layout(rows[each][line], line, each) for line in range(len(top)) for each in DELIMITERS), key=rank)
    if len(best.header) > limits.COLUMNS:
        raise InputError(f"{path}: has more columns than the limit of {limits.COLUMNS:,}.")
    implied = list(wanted.columns)
    if not header_optional or wanted.fit(best.header) == len(implied):
        return best
    delimiter = max("\t" + DELIMITERS, key=lambda each: widths[each][len(implied)])
    # Lines above the first row that fill a single cell are a title.
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[delimiter]]
    return Layout(implied, next((line for line, cells in enumerate(filled) if cells > 1), 0) - 1, delimiter)


def _is_convincing(layout: Layout, top: list[str], wanted: Wanted) -> bool:
    """False where the file may be a table of another kind, such as one with spaces between its columns."""
    below = [line for line in top[layout.line + 1 :] if _is_data(line)]
    if len(layout.header) < 2:
        return wanted.all_in(layout.header) and _is_data(top[layout.line])
    if wanted.all_in(layout.header) and not top[layout.line].startswith(("#", "|")):
        return True
    spaced = max(wanted.fit(line.split()) for line in top[: layout.line + 1])
    if spaced > wanted.fit(layout.header) or all(map(NUMERIC.match, layout.header)):
        return False
    return 2 * sum(len(_split(line, layout.delimiter)) == len(layout.header) for line in below) > len(below)


def _cells(rows: NumberedRows, path: Path, places: list[int], padded: bool = False) -> NumberedRows:
    width = 1 + max(places, default=0)
    for line, row in rows:
        if len(row) >= width:
            yield line, [row[place] for place in places]
        elif padded and not CLOSING_LINE.fullmatch(row[0]):
            yield line, [row[place] if place < len(row) else "" for place in places]
        elif not CLOSING_LINE.fullmatch(row[0]) or next(rows, None):
            raise InputError(
                f"{path}, line {line}: has {len(row)} fields where at least {width} are needed. "
                "The file may be truncated, or a line break may need quotes around it."
            )


def _rows(lines: Iterator[str], layout: Layout, path: Path, is_quoted: bool, has_comments: bool) -> NumberedRows:
    header, width = layout.header, len(layout.header)
    reader = csv.reader(
        lines,
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = first = layout.line + 2
    try:
        for row in reader:
            if row and row[0].startswith("#"):
                if row == ["#Table2"]:  # SkyServer's copy of the query
                    return
                if has_comments and row[0].startswith("#RESOURCE="):
                    raise InputError(f"{path}, line {line}: a second table starts. Save each in a file of its own.")
                # A row of several cells may start with a hashtag, and one right under the header may hold units.
                is_remark = len(row) == 1 or row[0][:2].rstrip() in ("#", "##")
                is_comment = has_comments and (row[0] == "#INFO" or (is_remark and len(row) != width))
                if is_comment and not (line == first and any(map(angle_unit, row))):
                    row = []
            if any(map(str.strip, row)) and row != header:
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise InputError(
                        f"{path}, line {line}: has {len(row)} fields but the header has {width}. "
                        f"Put quotes around text that holds {layout.delimiter!r}."
                    )
                yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quote is left open or stray ({error}). "
            'The file may be truncated; inside quotes, write " as "".'
        ) from error
