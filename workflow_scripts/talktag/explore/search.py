"""Which subjects have a comment that means some words."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.explore.passages import as_words, denies
from talktag.explore.settings import text_spec
from talktag.settings.inputs import Checkpoint

ROWS_AT_ONCE = 1024
# A match is among the best tenth of the discussed subjects, and among this many.
MOST_MATCHES = 200


class SentenceEncoder:
    """Loaded at the first search, since that takes seconds."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self._turn = checkpoint, threading.Lock()

    @cached_property
    def _embed(self) -> Callable[[list[str]], np.ndarray]:
        from talktag.encoders.embedder import Embedder
        from talktag.machine.hardware import choose_hardware

        return Embedder(text_spec(self.checkpoint), choose_hardware("cpu", "float32"), None)

    def __call__(self, words: str) -> np.ndarray:
        with self._turn:
            return self._embed([words])[0]


class Passages:
    def __init__(self, table: pd.DataFrame, directions: np.ndarray, encode: Callable[[str], np.ndarray]) -> None:
        """`table` has `denies`, `body`, and the `row` of each passage's subject in the index."""
        self.rows, self.denying = table["row"].to_numpy(), table["denies"].to_numpy(bool)
        self.bodies = table.reindex(columns=["body"])["body"].array  # an index of an earlier release has none
        self.directions, self.encode = directions, encode
        self.lengths = np.sqrt(np.einsum("ij,ij->i", directions, directions, dtype=np.float32)).clip(min=1e-9)
        self.matches = lru_cache(8)(self._matches)

    def _matches(self, words: str) -> pd.DataFrame:
        """By row, the subjects whose comments come nearest: that comment's `body`, and its `nearness`, from 1 down."""
        if not (words := as_words([words])[0]):
            raise InputError("search: give some words to look for.")
        wanted = self.encode(words).astype(np.float32)
        starts = range(0, len(self.rows), ROWS_AT_ONCE)
        products = [self.directions[at : at + ROWS_AT_ONCE].astype(np.float32) @ wanted for at in starts]
        nearness = np.concatenate(products) / self.lengths
        counted = np.flatnonzero(~self.denying | denies(words))
        ordered = counted[np.argsort(-nearness[counted], kind="stable")]
        best = ordered[~pd.Index(self.rows[ordered]).duplicated()]
        # Many subjects can share one comment, such as a bare hashtag, and then they all match.
        level = nearness[best[: min(MOST_MATCHES, len(best) // 10 + 1)]].min(initial=np.inf)
        matched, others = best[nearness[best] >= level], best[nearness[best] < level]
        above = nearness[matched] - (nearness[others[0]] if len(others) else nearness[matched] - 1)
        found = {"nearness": above / above.max(initial=1e-9), "body": self.bodies.take(matched)}
        return pd.DataFrame(found, self.rows[matched])
