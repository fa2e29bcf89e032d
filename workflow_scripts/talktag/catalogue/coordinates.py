"""Sky positions, in degrees."""

from pathlib import Path

import numpy as np
import pandas as pd

from talktag.errors import InputError

NAMES = {
    "ra": ("ra", "raj2000", "ra_deg", "ra_icrs", "coords.0", "metadata.ra", "metadata.RA"),
    "dec": ("dec", "dej2000", "decj2000", "dec_deg", "de_icrs", "coords.1", "metadata.dec", "metadata.Dec"),
}
_SEXAGESIMAL = r"^([+-]?)(\d{1,2})[:hd° ]\s*(\d{1,2})[:m' ]\s*(\d{1,2}(?:\.\d*)?)[s\"]?$"
_BLANK = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--")


def degrees(cells: pd.Series, axis: str, path: Path) -> pd.Series:
    """Decimal degrees, or sexagesimal with right ascension in hours."""
    texts = cells.str.strip().str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    values = pd.to_numeric(texts, errors="coerce").astype(float)
    rest = texts[values.isna() & ~texts.str.lower().isin(_BLANK)]
    parts = rest.str.extract(_SEXAGESIMAL)
    if parts[1].isna().any():
        row = parts[1].isna().idxmax()
        raise InputError(
            f"{path}, row {row}: {rest[row][:40]!r} is not a value of {axis}. Use degrees or "
            f"sexagesimal, or name the right column under catalogue.{axis}."
        )
    size = parts[[1, 2, 3]].astype(float) @ np.array([1, 1 / 60, 1 / 3600])
    values[rest.index] = size * np.where(parts[0] == "-", -1, 1) * (15 if axis == "ra" else 1)
    return values
