"""What a network that was fine-tuned on some judgements makes of the likely subjects, and when that is worth having."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from talktag.explore.process import Kernel, Process
from talktag.explore.vectors import drawn
from talktag.labels.matrix import MAJORITY

# With fewer judgements, or fewer yeses or noes, a network adds nothing to the frozen features.
FEWEST, FEWEST_EITHER_WAY = 30, 4
MOST_TAUGHT = 500
# Only so many subjects go through the network, so that a lesson takes the same time in any catalogue.
CANDIDATES = 1500
# Suggestions are all near misses, so the network is also shown this many unpromising subjects for each judged one.
UNPROMISING = 0.4
# A lesson is dropped once this share of its judgements is gone or changed.
MOST_WITHDRAWN = 0.25
# Another is due after half as many judgements again, or this many.
MOST_NEW = 200


@dataclass(frozen=True)
class Lesson:
    judged: pd.Series  # by row
    rows: pd.Index  # the subjects that went through the network
    vectors: np.ndarray  # their frozen and their learned features, side by side
    kernel: Kernel

    @classmethod
    def of(
        cls, judged: pd.Series, rows: np.ndarray, frozen: np.ndarray, learned: np.ndarray, ordinary: np.ndarray
    ) -> "Lesson":
        """Both kinds of feature get an equal say in the distances between `ordinary` subjects."""
        sample = np.isin(rows, ordinary)
        vectors = np.hstack([each / Kernel.fit(each[sample]).width ** 0.5 for each in (frozen, learned)])
        return cls(judged, pd.Index(rows), vectors, Kernel.fit(vectors[sample]))

    def mean(self, values: pd.Series) -> np.ndarray:
        """For each of its rows, from `values` at some of them."""
        examples = self.vectors[self.rows.get_indexer(values.index)]
        return Process(self.kernel, examples, values.to_numpy()).mean(self.vectors)

    def fits(self, judged: pd.Series) -> bool:
        return self._kept(judged) >= (1 - MOST_WITHDRAWN) * len(self.judged)

    def is_recent(self, judged: pd.Series) -> bool:
        return self.fits(judged) and len(judged) - self._kept(judged) < min(len(self.judged) / 2, MOST_NEW)

    def _kept(self, judged: pd.Series) -> int:
        return int((judged.reindex(self.judged.index) == self.judged).sum())


def can_teach(judged: pd.Series) -> bool:
    return len(judged) >= FEWEST and min(judged.sum(), (1 - judged).sum()) >= FEWEST_EITHER_WAY and judged.nunique() > 1


def to_teach(judged: pd.Series, promise: np.ndarray, unjudged: np.ndarray) -> pd.Series:
    """Scores by row: the judgements, and the `promise` of some of the worse half of `unjudged`, which is best first."""
    yes, no = (judged.index[side].to_numpy() for side in (judged >= MAJORITY, judged < MAJORITY))
    yes = drawn(yes, max(MOST_TAUGHT // 2, MOST_TAUGHT - len(no)))
    taught = judged[np.r_[yes, drawn(no, MOST_TAUGHT - len(yes))]]
    unpromising = drawn(np.sort(unjudged[len(unjudged) // 2 :]), round(UNPROMISING * len(taught)))
    return pd.concat([taught, pd.Series(promise[unpromising].clip(0, 1), unpromising)])
