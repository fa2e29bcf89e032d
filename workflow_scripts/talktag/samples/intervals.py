"""Purity, completeness and population at every cut, with intervals, from subjects checked with unequal chances."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from talktag.samples.draws import ranks

TAIL = 0.025  # the risk at each end of an interval
MEASURES = ("purity", "completeness", "population")
ESTIMATES = [f"{name}{end}" for name in MEASURES for end in ("", "_low", "_high")]
CUTS = 250
CHANCE_CLASSES = 60  # each is a factor of √2 wide


@dataclass(frozen=True)
class Evidence:
    probability: np.ndarray  # of every subject, falling
    chances: np.ndarray  # of every subject, to be checked
    places: np.ndarray  # of those that were
    verdicts: np.ndarray
    copies: np.ndarray | float = 1.0  # how often each verdict counts, in a forecast
    unfamiliar: int = 0  # the last subjects, which lie below every cut

    @property
    def beyond_reach(self) -> int:
        """Subjects that had no chance: they joined after the draw, or their part of it was left blank."""
        return int((self.chances == 0).sum())

    @property
    def representative(self) -> bool:
        return self.beyond_reach <= 0.05 * len(self.chances)


@dataclass(frozen=True)
class _Count:
    """How many subjects on one side of each cut have the tag. Whatever is in doubt counts against each bound."""

    estimate: np.ndarray
    low: np.ndarray
    generous: np.ndarray  # the estimate if all that is in doubt has the tag
    high: np.ndarray
    sparing: np.ndarray  # and if none of it has


def curve(evidence: Evidence, purity: float | None) -> pd.DataFrame:
    """A row for each cut, smallest sample first. The bounds allow for picking any cut that reaches this `purity`."""
    rank = ranks(evidence.probability[: len(evidence.probability) - evidence.unfamiliar])
    spaced = np.geomspace(1, len(rank), CUTS).round().astype(int) - 1
    sizes = np.unique(rank[np.r_[spaced, evidence.places[evidence.places < len(rank)]]])
    inside, outside = (_Side(evidence, sizes, above) for above in (True, False))
    tail = tail_for_any_cut(inside.effective_checks(), purity) if purity else TAIL
    found, missed = inside.count(tail), outside.count(TAIL)
    population = found.estimate + missed.estimate
    fewest = found.sparing + missed.sparing - np.hypot(found.sparing - found.low, missed.sparing - missed.low)
    most = found.generous + missed.generous + np.hypot(found.high - found.generous, missed.high - missed.generous)
    least_complete = _least_share(found.sparing, found.low, missed.generous, missed.high)
    return pd.DataFrame(
        {
            "subjects": sizes,
            "threshold": evidence.probability[sizes - 1],
            "checked_inside": inside.total(1),
            "purity": found.estimate / sizes,
            "purity_low": found.low / sizes,
            "purity_high": found.high / sizes,
            "completeness": _ratio(found.estimate, population, np.nan),
            "completeness_low": np.where(missed.high > 0, least_complete, 1),
            "completeness_high": 1 - _least_share(missed.sparing, missed.low, found.generous, found.high),
            "population": population,
            "population_low": np.floor(fewest),
            "population_high": np.ceil(most),
        }
    )


@cache
def tail_for_any_cut(checks: int, purity: float) -> float:
    """The risk to take at each cut, for TAIL over all of them if each is only just too impure (min-P)."""
    steps = np.unique(np.linspace(0, checks, 200).round().astype(int))
    mistakes = np.random.default_rng(0).binomial(np.diff(steps), 1 - purity, (4000, len(steps) - 1)).cumsum(axis=1)
    counts, index = np.unique(mistakes, return_inverse=True)
    p_values = bdtr(np.minimum(counts[:, None], steps[1:]), steps[1:], 1 - purity)
    smallest = p_values[index, np.arange(len(steps) - 1)].min(axis=1)
    return min(TAIL, 0.999 * float(np.quantile(smallest, TAIL, method="lower")))


class _Side:
    """The subjects above each cut, or those below it."""

    def __init__(self, evidence: Evidence, sizes: np.ndarray, above: bool) -> None:
        self.evidence, self.above = evidence, above
        self.first_cut = np.searchsorted(sizes, evidence.places, side="right")  # that holds each checked subject
        self.cuts = len(sizes) + 1  # the last holds everybody, and is not on offer
        self.weights = 1 / evidence.chances[evidence.places]
        # Subjects by cut and by class of chance, lowest first. Class 0 had no chance at all.
        with np.errstate(divide="ignore"):
            classes = (CHANCE_CLASSES - 1 + np.ceil(2 * np.log2(evidence.chances))).clip(1) * (evidence.chances > 0)
        cells = np.repeat(np.arange(self.cuts), np.diff(sizes, prepend=0, append=len(classes))) * CHANCE_CLASSES
        cells += classes.astype(int)
        by_class = (np.bincount(cells, each, self.cuts * CHANCE_CLASSES) for each in (None, evidence.chances))
        self.subjects, self.expected = (self._accumulated(each.reshape(self.cuts, -1)) for each in by_class)

    def _accumulated(self, between_cuts: np.ndarray) -> np.ndarray:
        sums = between_cuts.cumsum(axis=0)
        return (sums if self.above else sums[-1] - sums)[:-1]

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """Over the checked subjects."""
        counted = np.ones(len(self.weights)) * values * self.evidence.copies
        return self._accumulated(np.bincount(self.first_cut, counted, self.cuts))

    def effective_checks(self) -> int:
        return int(np.ceil(_ratio(self.total(self.weights) ** 2, self.total(self.weights**2), 1).max()))

    def count(self, tail: float) -> _Count:
        yes, no = (self.evidence.verdicts == word for word in ("yes", "no"))
        no_chance = self.subjects[:, 0]
        reachable = self.subjects.sum(axis=1) - no_chance
        unseen = self._unseen_weight(tail)
        sparing, low = self._at_least(yes, reachable, unseen, tail)
        without, fewest_without = self._at_least(no, reachable, unseen, tail)
        everyone = reachable + no_chance
        estimate = sparing * _ratio(everyone, reachable, 0)
        return _Count(estimate, low, everyone - without, everyone - fewest_without, sparing)

    def _unseen_weight(self, tail: float) -> np.ndarray:
        """The mean weight in the largest group of subjects that a draw misses altogether with probability `tail`."""
        subjects, expected = self.subjects[:, 1:], self.expected[:, 1:]
        budget = -np.log(tail)
        taken = _ratio(budget - (expected.cumsum(axis=1) - expected), expected, 0).clip(0, 1)
        return _ratio((taken * subjects).sum(axis=1), (taken * expected).sum(axis=1), 1).clip(1)

    def _at_least(
        self, counted: np.ndarray, subjects: np.ndarray, unseen: np.ndarray, tail: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """An estimate and a lower bound for the subjects that would be `counted` if all were checked.

        A checked subject stands for its weight less one among the unchecked. The sums for and against are taken to be
        gamma variables, with one more subject against, of the `unseen` weight. Equal weights give Clopper and Pearson.
        """
        others, variance = self.weights - 1, self.weights * (self.weights - 1)
        mean_for, mean_against = self.total(others * counted), self.total(others * ~counted)
        known = self.total(counted) * _ratio(subjects, self.total(1), 1).clip(max=1)
        unchecked = (subjects - self.total(1)).clip(0)
        estimate = known + unchecked * _ratio(mean_for, mean_for + mean_against, 0)

        mean_against = mean_against + unseen - 1
        scale_for = _ratio(self.total(variance * counted), mean_for, 1)
        scale_against = _ratio(self.total(variance * ~counted) + unseen * (unseen - 1), mean_against, 1)
        beta = np.nan_to_num(betaincinv(mean_for / scale_for, mean_against / scale_against, tail))
        share = beta * scale_for / (beta * scale_for + (1 - beta) * scale_against)
        return estimate, np.minimum(estimate, known + np.floor(unchecked * share))


def _least_share(part: np.ndarray, part_low: np.ndarray, rest: np.ndarray, rest_high: np.ndarray) -> np.ndarray:
    """The lower bound of part / (part + rest), from the bounds of the two (Zou and Donner's method for a ratio)."""
    top, bottom = part_low * (2 * part - part_low), rest_high * (2 * rest - rest_high)
    return _ratio(top, top + part * rest + np.sqrt(((part * rest) ** 2 - top * bottom).clip(0)), 0)


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(bottom.shape, float(otherwise)), where=bottom > 0)
