"""Writing a table as FITS and as VOTable. Rows are streamed, which astropy's own writers cannot do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from astropy.io import fits

from talktag.files.blocks import stream
from talktag.files.columns import Column
from talktag.machine.disk import atomic

FITS_BLOCK = 2880
OUR_COLUMNS = (
    Column("subject_id", ucd="meta.id;meta.main"),
    Column("ra", "deg", "pos.eq.ra;meta.main"),
    Column("dec", "deg", "pos.eq.dec;meta.main"),
)
# By `_kind`. Any other is written as text.
FITS_TYPES = {"f": "D", "e": "E", "i": "K", "b": "L"}
VOTABLE_TYPES = {"f": "double", "e": "float", "i": "long", "b": "boolean"}
STORED_AS = {"f": ">f8", "e": ">f4", "i": ">i8"}
LONGEST_NAME = 60  # as a name has to fit on one card
ROWS = 2**14

Card = tuple[str, str | float, str]  # a header's keyword, value and meaning


def _ascii(text: str) -> str:
    """FITS holds only printable ASCII, so anything else is escaped as in Python."""
    return text if text.isascii() and text.isprintable() else text.encode("unicode_escape").decode()


def escaped(texts: pd.Series, unfit: str) -> pd.Series:
    odd = texts.str.contains(unfit)
    return texts.mask(odd, texts[odd].map(_ascii)) if odd.any() else texts


def _kind(column: pd.Series) -> str:
    return "e" if column.dtype == np.float32 else column.dtype.kind


def _described(names: Iterable[str], about: Sequence[Column]) -> list[Column]:
    """Only our own columns are the table's main ones."""
    known = {each.name: replace(each, ucd=each.ucd.replace(";meta.main", "")) for each in about}
    known |= {each.name: each for each in OUR_COLUMNS}
    return [known.get(name, Column(name)) for name in names]


def _encoded(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "b":
        return np.where(column, b"T", b"F")
    if _kind(column) in STORED_AS:
        return column.to_numpy(STORED_AS[_kind(column)])
    return np.array(escaped(column.astype("str"), "[^ -~]").tolist(), bytes)


def write_fits_table(
    blocks: Callable[[], Iterable[pd.DataFrame]], path: Path | str, cards: Iterable[Card], about: Sequence[Column] = ()
) -> None:
    """`blocks` gives the rows, in at least one table. It is called twice, as the header needs the widest text."""
    widths: dict[str, int] = {}
    count = 0
    for rows in blocks():
        count += len(rows)
        widths = {name: max(widths.get(name, 1), _encoded(rows[name]).itemsize) for name in rows.columns}
    kinds = {name: _kind(rows[name]) for name in rows.columns}
    formats = (FITS_TYPES.get(kind, f"{widths[name]}A") for name, kind in kinds.items())
    header = fits.BinTableHDU.from_columns([fits.Column(f"c{at}", each) for at, each in enumerate(formats)]).header
    header["NAXIS2"] = count
    for number, column in enumerate(_described(kinds, about), 1):
        name = _ascii(column.name)
        name = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}_{number}"
        said = {"TTYPE": name, "TUNIT": column.unit, "TUCD": column.ucd, "TCOMM": column.description}
        header.update({f"{key}{number}": _ascii(text) for key, text in said.items() if text})
    header.extend((key, _ascii(value) if isinstance(value, str) else value, note) for key, value, note in cards)
    record = np.dtype([(name, STORED_AS.get(kind, f"S{widths[name]}")) for name, kind in kinds.items()])
    with atomic(path) as file:
        file.write((fits.PrimaryHDU().header.tostring() + header.tostring()).encode())
        for rows in blocks():
            file.write(np.rec.fromarrays([_encoded(rows[name]) for name in rows.columns], dtype=record).tobytes())
        file.write(bytes(-file.tell() % FITS_BLOCK))


def write_fits(source: Path | str, path: Path | str, cards: Sequence[Card], about: Sequence[Column] = ()) -> None:
    write_fits_table(lambda: stream([source], rows=ROWS), path, cards, about)


def _field(column: Column, kind: str) -> str:
    attributes = {"name": column.name, "datatype": VOTABLE_TYPES.get(kind, "unicodeChar"), "ucd": column.ucd}
    attributes |= {"unit": column.unit, "arraysize": "" if kind in VOTABLE_TYPES else "*"}
    return f"<FIELD {' '.join(f'{key}={quoteattr(value)}' for key, value in attributes.items() if value)}/>\n"


def _parameter(name: str, value: str | float, meaning: str) -> str:
    kind = 'datatype="unicodeChar" arraysize="*"' if isinstance(value, str) else 'datatype="double"'
    return f'<PARAM name="{name}" {kind} value={quoteattr(str(value))}><DESCRIPTION>{meaning}</DESCRIPTION></PARAM>\n'


def _cells(column: pd.Series) -> pa.Array:
    """Null where a number is missing."""
    if column.dtype.kind in VOTABLE_TYPES:
        return pa.array(column).cast(pa.string())
    column = escaped(column, "[\x01-\x08\x0b-\x1f\ufffe\uffff]|\\x00")  # XML cannot hold these
    for mark, name in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        column = column.str.replace(mark, name)
    return pa.array(column, pa.string())


def write_votable(source: Path | str, path: Path | str, cards: Sequence[Card], about: Sequence[Column] = ()) -> None:
    fields = "".join(_parameter(*each) for each in cards)
    first = next(stream([source]))
    fields += "".join(_field(column, _kind(first[column.name])) for column in _described(first.columns, about))
    with atomic(path) as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(b'<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">\n')
        file.write(f'<RESOURCE><TABLE name="talktag">\n{fields}<DATA><TABLEDATA>\n'.encode())
        for rows in stream([source], rows=ROWS):
            cells = (_cells(rows[name]) for name in rows.columns)
            lines = pc.binary_join_element_wise(*cells, "</TD><TD>", null_handling="replace").to_pylist()
            file.write("".join(f"<TR><TD>{line}</TD></TR>\n" for line in lines).encode())
        file.write(b"</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>\n")
