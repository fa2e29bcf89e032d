"""Subject ids: always text, matched without regard to case, and looked up by the million."""

from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from talktag.errors import InputError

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


def sort_keys(ids: pd.Series, as_numbers: bool) -> pd.Series:
    """Texts that sort by number, or else as plain text, which keeps base-36 ids in time order."""
    if not as_numbers:
        return ids.str.lower()
    number = ids.str.lstrip("0")
    return number.str.len().astype("str").str.zfill(8) + number + " " + ids


class Numbering:
    """Numbers distinct texts from 0 in the order that they arrive. Each takes 20 bytes."""

    def __init__(self) -> None:
        self._digests, self._numbers = np.zeros(0, "S16"), np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self._digests)

    def add(self, texts: Iterable[str]) -> NDArray[np.bool_]:
        """Which of them are new."""
        digests = _digests(texts)
        distinct, first = np.unique(digests, return_index=True)
        unknown = self._find(distinct) < 0
        new = np.zeros(len(digests), bool)
        new[first[unknown]] = True
        places = self._digests.searchsorted(distinct[unknown])
        self._numbers = np.insert(self._numbers, places, (len(self) + new.cumsum() - 1)[first[unknown]])
        self._digests = np.insert(self._digests, places, distinct[unknown])
        return new

    def find(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Their numbers, or -1."""
        return self._find(_digests(texts))

    def _find(self, digests: NDArray[np.bytes_]) -> NDArray[np.int64]:
        if not len(self):
            return np.full(len(digests), -1)
        places = self._digests.searchsorted(digests).clip(max=len(self) - 1)
        return np.where(self._digests[places] == digests, self._numbers[places], -1).astype(np.int64)


def _digests(texts: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest() for text in texts], "S16")
