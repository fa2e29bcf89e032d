"""Looking up millions of texts, without holding them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray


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
