"""A Parquet table as FITS and as VOTable. Rows are streamed, which astropy's own writers cannot do."""

from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from talktag.files.atomic import atomic
from talktag.files.blocks import stream
from talktag.files.fits_tables import UCDS, UNITS, Card, escaped, write_fits_table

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
