"""Writing a table as FITS and as VOTable. Rows are streamed, which astropy's own writers cannot do."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from astropy.io import fits

from talktag.files.blocks import stream
from talktag.machine.disk import atomic

FITS_BLOCK = 2880
UCDS = {"subject_id": "meta.id;meta.main", "ra": "pos.eq.ra;meta.main", "dec": "pos.eq.dec;meta.main"}
UNITS = {"ra": "deg", "dec": "deg"}

Card = tuple[str, str | float, str]  # a header's keyword, value and meaning


def _ascii(text: str) -> str:
    """FITS holds only printable ASCII, so anything else is escaped as in Python."""
    return text if text.isascii() and text.isprintable() else text.encode("unicode_escape").decode()


def escaped(texts: pd.Series, unfit: str) -> pd.Series:
    odd = texts.str.contains(unfit)
    return texts.mask(odd, texts[odd].map(_ascii)) if odd.any() else texts


def _encoded(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "b":
        return np.where(column, b"T", b"F")
    if column.dtype.kind in "fi":
        return column.to_numpy(f">{column.dtype.kind}8")
    return np.array(escaped(column.astype("str"), "[^ -~]").tolist(), bytes)


def write_fits_table(blocks: Callable[[], Iterable[pd.DataFrame]], path: Path | str, cards: Iterable[Card]) -> None:
    """`blocks` gives the rows, in at least one table. It is called twice, as the header needs the widest text."""
    widths: dict[str, int] = {}
    count = 0
    for rows in blocks():
        count += len(rows)
        widths = {name: max(widths.get(name, 1), _encoded(rows[name]).itemsize) for name in rows.columns}
    formats = {
        name: {"f": "D", "i": "K", "b": "L"}.get(rows[name].dtype.kind, f"{widths[name]}A") for name in rows.columns
    }
    header = fits.BinTableHDU.from_columns(
        [fits.Column(name, formats[name], UNITS.get(name)) for name in rows.columns]
    ).header
    header["NAXIS2"] = count
    header.update({f"TUCD{index}": UCDS[name] for index, name in enumerate(rows.columns, 1) if name in UCDS})
    header.extend((key, _ascii(value) if isinstance(value, str) else value, note) for key, value, note in cards)
    record = np.dtype(
        [(name, {"D": ">f8", "K": ">i8"}.get(formats[name], f"S{widths[name]}")) for name in rows.columns]
    )
    with atomic(path) as file:
        file.write((fits.PrimaryHDU().header.tostring() + header.tostring()).encode())
        for rows in blocks():
            file.write(np.rec.fromarrays([_encoded(rows[name]) for name in rows.columns], dtype=record).tobytes())
        file.write(bytes(-file.tell() % FITS_BLOCK))


VOTABLE_TYPES = {"f": "double", "i": "long", "b": "boolean"}
ROWS = 2**14


def write_fits(source: Path | str, path: Path | str, cards: Sequence[Card]) -> None:
    write_fits_table(lambda: stream([source], rows=ROWS), path, cards)


def _field(name: str, kind: str) -> str:
    attributes = {"name": name, "datatype": VOTABLE_TYPES.get(kind, "unicodeChar"), "ucd": UCDS.get(name)}
    attributes |= {"unit": UNITS.get(name), "arraysize": None if kind in VOTABLE_TYPES else "*"}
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


def write_votable(source: Path | str, path: Path | str, cards: Sequence[Card]) -> None:
    fields = "".join(_parameter(*each) for each in cards)
    fields += "".join(_field(str(name), dtype.kind) for name, dtype in next(stream([source])).dtypes.items())
    with atomic(path) as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(b'<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">\n')
        file.write(f'<RESOURCE><TABLE name="talktag">\n{fields}<DATA><TABLEDATA>\n'.encode())
        for rows in stream([source], rows=ROWS):
            cells = (_cells(rows[name]) for name in rows.columns)
            lines = pc.binary_join_element_wise(*cells, "</TD><TD>", null_handling="replace").to_pylist()
            file.write("".join(f"<TR><TD>{line}</TD></TR>\n" for line in lines).encode())
        file.write(b"</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>\n")
