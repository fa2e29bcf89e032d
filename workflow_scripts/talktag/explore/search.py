"""Which subjects have a comment that means some words."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np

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
    def __init__(
        self, rows: np.ndarray, denying: np.ndarray, directions: np.ndarray, encode: Callable[[str], np.ndarray]
    ) -> None:
        """`rows` has the place of each passage's subject in the index."""
        self.rows, self.denying, self.directions, self.encode = rows, denying, directions, encode
        self.lengths = np.sqrt(np.einsum("ij,ij->i", directions, directions, dtype=np.float32)).clip(min=1e-9)

    def matches(self, words: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the subjects whose comments come nearest, and how near: 1 for the best, down towards 0."""
        if not (words := as_words([words])[0]):
            raise InputError("search: give some words to look for.")
        wanted = self.encode(words).astype(np.float32)
        starts = range(0, len(self.rows), ROWS_AT_ONCE)
        products = [self.directions[at : at + ROWS_AT_ONCE].astype(np.float32) @ wanted for at in starts]
        nearness = np.concatenate(products) / self.lengths
        counted = np.flatnonzero(~self.denying | denies(words))
        best = np.full(self.rows.max() + 1, -np.inf, np.float32)
        np.maximum.at(best, self.rows[counted], nearness[counted])
        rows = np.flatnonzero(np.isfinite(best))
        rows = rows[np.argsort(-best[rows], kind="stable")]
        # Many subjects can share one comment, such as a bare hashtag, and then they all match.
        level = best[rows[: min(MOST_MATCHES, len(rows) // 10 + 1)]].min(initial=np.inf)
        matched, others = rows[best[rows] >= level], rows[best[rows] < level]
        above = best[matched] - (best[others[0]] if len(others) else best[matched] - 1)
        return matched, above / above.max(initial=1e-9)
