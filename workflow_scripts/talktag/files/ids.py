"""Subject ids: always text, matched without regard to case."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from talktag.files.errors import InputError

TOTALS = ("total", "totals", "grand total")


def tidy_ids(cells: pd.Series, path: Path) -> pd.Series:
    """Ids without stray spaces or the `.0` that a spreadsheet adds."""
    ids = cells.str.strip().str.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)
    rounded = ids[ids.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d\d")]
    if len(rounded):
        raise InputError(
            f"{path}, row {rounded.index[0]}: the id {rounded.iloc[0]!r} was rounded by a spreadsheet or a "
            "floating-point column. Export the table again with the ids as text."
        )
    return ids


def require_ids(cells: pd.Series, path: Path) -> pd.Series:
    ids = tidy_ids(cells, path)
    if (ids == "").any():
        raise InputError(f"{path}, row {(ids == '').idxmax()}: has no id. Fill it in or delete the row.")
    if len(ids) and ids.iloc[-1].lower().rstrip(":") in TOTALS:
        raise InputError(f"{path}, row {ids.index[-1]}: {ids.iloc[-1]!r} looks like a row of totals. Delete it.")
    return ids


def keys_of(ids: pd.Series) -> pd.Series:
    return ids.str.lower()


def among(ids: pd.Series, others: pd.Series) -> pd.Series:
    """`isin`, which in pandas is ten times slower when there are many `others`."""
    found = pc.is_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string()))
    return pd.Series(found.to_numpy(zero_copy_only=False), ids.index, bool)


def all_digits(ids: Iterable[str]) -> bool:
    return (digits := "0" + "".join(ids)).isascii() and digits.isdigit()


def id_order(ids: Iterable[str]) -> Callable[[str], tuple[int, str]]:
    """A sort key: by number if every id is one, else by plain text, which keeps base-36 ids in time order."""
    if all_digits(ids):
        return lambda each: (int(each), each)
    return lambda each: (0, each.lower())


def sort_keys(ids: pd.Series, as_numbers: bool) -> pd.Series:
    """Texts that sort as `id_order` does, without a Python object per id."""
    if not as_numbers:
        return ids.str.lower()
    number = ids.str.lstrip("0")
    return number.str.len().astype("str").str.zfill(8) + number + " " + ids
