"""Which subjects to check, and the chance that each subject had of being checked.

Arrays have an entry per subject, in order of falling probability. A draw is such an array of chances: it holds the
subjects whose permanent random number is below their chance, so that draws overlap as far as they can.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from talktag.files.digests import text_digest
from talktag.labels.names import normalise
from talktag.settings.samples import Sample

# The shares of a draw for the likely subjects, for those just below them, and for the whole catalogue alike.
SHARES = {"purity": (0.5, 0.32, 0.18), "completeness": (0.1, 0.3, 0.6)}
# Chances that agree this closely are the same: a check file gives six digits.
TOLERANCE = 1e-4


def random_numbers(keys: pd.Series, sample: Sample) -> np.ndarray:
    salt = text_digest(f"{sample.seed} {normalise(sample.tag)}")[:16]
    return (pd.util.hash_array(keys.to_numpy(object), hash_key=salt, categorize=False) + 0.5) / 2.0**64


def ranks(probability: np.ndarray) -> np.ndarray:
    """How many subjects are at least as likely as each."""
    return np.searchsorted(-probability, -probability, side="right")


def expected_size(probability: np.ndarray, sample: Sample) -> int:
    """Of the sample, if the probabilities were right."""
    if not len(found := probability.cumsum()):
        return 0
    if sample.goal == "purity":
        size = int((found >= sample.level * np.arange(1, len(found) + 1)).sum())
    else:
        size = 1 + int(np.searchsorted(found, sample.level * found[-1]))
    return size and int((probability >= probability[size - 1]).sum())


def priorities(probability: np.ndarray, sample: Sample) -> np.ndarray:
    """What chances are in proportion to: even among the likely subjects, falling below them, and never zero."""
    rank = ranks(probability)
    # This count of likely subjects hardly changes if a model scales its probabilities down, or has a long faint tail.
    strength = (probability / probability[0] if probability[0] else np.ones(len(rank))) ** 3
    likely = max(strength.sum() ** 2 / np.square(strength).sum(), rank[0])
    if sample.goal == "purity":
        likely = max(likely, expected_size(probability, sample))
    parts = (rank <= likely, np.minimum(1, likely / rank) ** 2, np.ones(len(rank)))
    return np.sum([share * part / part.sum() for share, part in zip(SHARES[sample.goal], parts, strict=True)], axis=0)


def next_draw(priority: np.ndarray, random: np.ndarray, checked: np.ndarray, count: int) -> np.ndarray:
    """The sequential Poisson draw that holds `count` subjects besides those that are `checked`."""
    waiting = np.delete(random / priority, checked)
    if count >= len(waiting):
        return np.ones(len(priority))
    last_in, first_out = np.partition(waiting, [count - 1, count])[count - 1 : count + 1]
    return np.minimum(1, priority * (last_in + first_out) / 2)


@dataclass(frozen=True)
class Answers:
    """The drawn subjects that have a verdict."""

    places: np.ndarray
    chances: np.ndarray  # as their rows give them
    rounding: np.ndarray

    def belong_to(self, draw: np.ndarray, random: np.ndarray) -> np.ndarray:
        own = draw[self.places]
        return (random[self.places] < own) & (abs(own - self.chances) <= self.rounding + TOLERANCE * own)


def answered_chances(draws: Sequence[np.ndarray], random: np.ndarray, answers: Answers) -> np.ndarray:
    """Each subject's chance of being in any of the draws, and then answered."""
    members = [answers.places[answers.belong_to(draw, random)] for draw in draws]
    waiting, used, rates = np.ones(len(random), bool), [], []
    # An answer that fits several draws counts for the one that was answered most fully.
    for index in np.argsort(
        [-len(own) / max((random < draw).sum(), 1) for own, draw in zip(members, draws, strict=True)]
    ):
        if waiting[members[index]].any():
            asked = np.flatnonzero(waiting & (random < draws[index]))
            used.append(draws[index])
            rates.append(_answer_rates(draws[index], asked, np.isin(asked, members[index])))
            waiting[members[index]] = False
    if not used:
        return np.zeros(len(random))
    # Between one chance and the next lower, a random number puts its subject in all the draws with a higher chance.
    order = np.argsort(np.negative(used), axis=0)
    chances, rate = (np.take_along_axis(np.array(each), order, axis=0) for each in (used, rates))
    return (-np.diff(chances, axis=0, append=0) * (1 - np.cumprod(1 - rate, axis=0))).sum(axis=0)


def _answer_rates(draw: np.ndarray, asked: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """These can differ with the chance, since a file may have been sorted by it and left unfinished."""
    chances, reached = draw[asked], np.ones(len(draw), bool)
    for beyond in (draw < chances[answered].min(), draw > chances[answered].max()):
        # Too long a run of blank rows to be an accident.
        if (1 - answered.mean()) ** beyond[asked].sum() < 0.001:
            reached &= ~beyond
    chances, answered = chances[reached[asked]], answered[reached[asked]]
    lower = chances[chances < chances.max()]
    edges = [np.median(lower), chances.max()] if min(len(lower), answered.sum()) >= 20 else []
    group, own = (np.searchsorted(edges, each, side="right") for each in (draw, chances))
    counts = np.bincount(own, minlength=3)
    rates = np.where(counts > 0, np.bincount(own, answered, 3) / counts.clip(1), answered.mean())
    return rates[group] * reached
