"""Dates as exports and spreadsheets spell them."""

import warnings
from pathlib import Path
from typing import Literal

import pandas as pd

from talktag.errors import InputError

DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-]\d{2}"
UTC_TIME = pd.DatetimeTZDtype("us", "UTC")
# A count since an epoch, told apart by its number of digits: Unix time, or a spreadsheet's serial day.
EPOCHS: tuple[tuple[str, Literal["ms", "s", "D"], pd.Timestamp | Literal["unix"]], ...] = (
    (r"\d{12,13}", "ms", "unix"),
    (r"\d{9,10}(\.\d+)?", "s", "unix"),
    (r"4\d{4}(\.\d+)?", "D", pd.Timestamp("1899-12-30")),
)


def parse_dates(cells: pd.Series, path: Path, order: str | None = None) -> pd.Series:
    """Times in UTC, which is also assumed where a cell names no zone. Empty cells give NaT."""
    texts = cells.str.strip().str.replace(r"\s*(UTC|GMT)\b", "", regex=True).reset_index(drop=True)
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").astype(UTC_TIME)
    rest = texts[dates.isna() & (texts != "")]
    for pattern, unit, origin in EPOCHS:
        counts = rest[rest.str.fullmatch(pattern)]
        parsed = pd.to_datetime(counts.astype(float), unit=unit, origin=origin, utc=True)
        dates[counts.index] = parsed.dt.round("ms").astype(UTC_TIME)
        rest = rest.drop(counts.index)
    if len(rest):
        numeric = rest.str.match(DAY_AND_MONTH)
        day_first = _day_comes_first(rest[numeric], path, order)
        for part, first in ((rest[numeric], day_first), (rest[~numeric], False)):
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(part, format="mixed", dayfirst=first, utc=True, errors="coerce")
            dates[part.index] = parsed.astype(UTC_TIME)
    # A bare time of day would be read as today, so a date must at least hold more than that.
    wrong = (texts != "") & (~dates.dt.year.between(1990, 2200) | texts.str.match(r"\d{1,2}:\d\d[:\d apmAPM]*$"))
    if wrong.any():
        row = wrong.idxmax()
        raise InputError(
            f"{path}, row {cells.index[row]}: {texts[row][:40]!r} is not a date. Write it as 2024-01-31 09:30."
        )
    return dates.set_axis(cells.index)


def _day_comes_first(texts: pd.Series, path: Path, order: str | None) -> bool:
    parts = texts.str.extract(DAY_AND_MONTH).astype(int)
    possible = {name for name, month in (("day_first", 1), ("month_first", 0)) if (parts[month] <= 12).all()}
    if order and order not in possible:
        raise InputError(f"{path}: forum.date_order is {order}, but then some dates have a month past 12.")
    if not order and len(possible) != 1 and (parts[0] != parts[1]).any():
        raise InputError(
            f"{path}: cannot tell day from month in dates such as {texts[parts[0] != parts[1]].iloc[0]!r}. "
            "Set forum.date_order to day_first or month_first."
        )
    return (order or min(possible, default="")) == "day_first"
