"""What a network that was fine-tuned on some judgements makes of the likely subjects, and when that is worth having."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from threading import Event, Lock
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from talktag.explore.process import Kernel, Process
from talktag.explore.vectors import drawn
from talktag.images.refs import Images
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise
from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint

if TYPE_CHECKING:
    from talktag.explore.network import Network

# Until there are so many judgements, and so many yeses and noes, the frozen features serve alone.
FEWEST, FEWEST_EITHER_WAY = 30, 4
MOST_TAUGHT = 500
# Only so many subjects go through the network, so that a lesson takes the same time in any catalogue.
CANDIDATES, ORDINARY = 1500, 200
# Most judged subjects looked promising, so the network also sees this many unpromising ones for each.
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

    def mean(self, values: pd.Series) -> np.ndarray:
        """For each of its rows, from `values` at some of them."""
        examples = self.vectors[self.rows.get_indexer(values.index)]
        return Process(self.kernel, examples, values.to_numpy()).mean(self.vectors)

    def kept(self, judged: pd.Series) -> int:
        """How many of its judgements still stand."""
        return int((judged.reindex(self.judged.index) == self.judged).sum())


class Lessons:
    """The last for each tag. Judgements are scores by row of the index."""

    def __init__(
        self,
        checkpoint: Checkpoint | None,
        kinds: Mapping[str, Kind],
        images_of: Callable[[np.ndarray], Images],
        vectors: np.ndarray,
        ordinary: np.ndarray,
    ) -> None:
        self._checkpoint, self._kinds, self._images_of, self._vectors = checkpoint, kinds, images_of, vectors
        self._ordinary, self._given = drawn(ordinary, ORDINARY), dict[str, Lesson]()
        self.turn = Lock()  # to give one

    def last(self, judged: pd.Series, tag: str | None) -> Lesson | None:
        last = self._given.get(normalise(tag or ""))
        stands = last and last.kept(judged) >= (1 - MOST_WITHDRAWN) * len(last.judged)
        return last if stands and self._can_teach(judged) else None

    def is_due(self, judged: pd.Series, tag: str | None, exactly: bool) -> bool:
        """If `exactly`, after any change."""
        if not (last := self.last(judged, tag)):
            return self._can_teach(judged)
        if exactly:
            return not last.judged.equals(judged)
        return len(judged) - last.kept(judged) >= min(len(last.judged) / 2, MOST_NEW)

    def give(self, judged: pd.Series, tag: str | None, promise: np.ndarray, unjudged: np.ndarray, stop: Event) -> None:
        """`unjudged` is in order of `promise`, best first."""
        taught = to_teach(self._usable(judged), promise, unjudged)
        wanted = np.unique(np.r_[taught.index, unjudged[:CANDIDATES], self._ordinary])
        rows, learned = self._network.features(taught, wanted, stop)
        # Both kinds of feature get an equal say in the distances between ordinary subjects.
        sample = np.isin(rows, self._ordinary)
        vectors = np.hstack([each / Kernel.fit(each[sample]).width ** 0.5 for each in (self._vectors[rows], learned)])
        self._given[normalise(tag or "")] = Lesson(judged, pd.Index(rows), vectors, Kernel.fit(vectors[sample]))

    def _usable(self, judged: pd.Series) -> pd.Series:
        return judged[~np.isnan(self._vectors[judged.index, 0])]

    def _can_teach(self, judged: pd.Series) -> bool:
        scores = self._usable(judged)
        enough = len(scores) >= FEWEST and min(scores.sum(), (1 - scores).sum()) >= FEWEST_EITHER_WAY
        return bool(self._checkpoint and enough and scores.nunique() > 1)

    @cached_property
    def _network(self) -> "Network":
        from talktag.explore.network import Network  # torch takes seconds to load

        assert self._checkpoint
        return Network(self._checkpoint, self._kinds, self._images_of, self._ordinary)


def to_teach(judged: pd.Series, promise: np.ndarray, unjudged: np.ndarray) -> pd.Series:
    """Scores by row: the judgements, and the `promise` of some of the later half of `unjudged`."""
    yes, no = (judged.index[side].to_numpy() for side in (judged >= MAJORITY, judged < MAJORITY))
    yes = drawn(yes, max(MOST_TAUGHT // 2, MOST_TAUGHT - len(no)))
    taught = judged[np.r_[yes, drawn(no, MOST_TAUGHT - len(yes))]]
    unpromising = drawn(np.sort(unjudged[len(unjudged) // 2 :]), round(UNPROMISING * len(taught)))
    return pd.concat([taught, pd.Series(promise[unpromising].clip(0, 1), unpromising)])
