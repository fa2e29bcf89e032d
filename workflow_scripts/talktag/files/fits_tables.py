"""Writing a table as FITS. Rows are streamed, which astropy's own writer cannot do."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits

from talktag.files.atomic import atomic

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
