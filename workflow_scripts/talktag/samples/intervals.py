"""Purity, completeness and population at every cut, with intervals; where to cut; and how many more checks it needs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from talktag.samples.draws import next_draw, ranks
from talktag.settings.sections import Sample

TAIL = 0.025  # the risk at each end of an interval
# The risk of a false promise that all the tries after a failed first one share.
LATER_RISK = 0.005
GONE = -1  # the place of a subject that has left the catalogue
MEASURES = ("purity", "completeness", "population")
ESTIMATES = [f"{name}{end}" for name in MEASURES for end in ("", "_low", "_high")]
CUTS = 250
MOST_CHECKS = 1000  # beyond which the correction for choosing a cut hardly changes
CHANCE_CLASSES = 60  # each is a factor of √2 wide
# Without this, the likeliest subject alone is a pure sample if it happens to be checked.
FEWEST_CHECKS = 10
# Among fewer, a run of luck is too common to build on.
FEWEST_TO_FORECAST = 25
# Multiples of the checks so far. A goal that the last would not reach is out of reach.
FURTHER = (0.2, 0.5, 1, 2, 4, 8)


@dataclass(frozen=True)
class Evidence:
    probability: np.ndarray  # of every subject, falling
    chances: np.ndarray  # of every subject, to be drawn
    places: np.ndarray  # of those that were
    verdicts: np.ndarray  # "" where there is none yet
    # Two rows: the place of the unchecked subjects that each stands for, and another where that is in doubt.
    stands: np.ndarray
    relative_chances: np.ndarray | float = 1.0  # of one that is GONE, as a multiple of that at the place it stands for
    copies: np.ndarray | float = 1.0  # how often each verdict counts, in a forecast
    unfamiliar: int = 0  # the last subjects, which lie below every cut
    failed_tries: int = 0

    @property
    def own_chances(self) -> np.ndarray:
        at = np.where(self.places == GONE, self.stands[0], self.places)
        return np.minimum(1, self.chances[at] * self.relative_chances)

    @property
    def checked(self) -> np.ndarray:
        """The places of the catalogue's subjects that have a verdict."""
        return self.places[(self.places != GONE) & (self.verdicts != "")]

    @property
    def risk(self) -> float:
        """Of a false promise in this try. Over any number of tries, those after the first add up to LATER_RISK."""
        return LATER_RISK / (self.failed_tries * (self.failed_tries + 1)) if self.failed_tries else TAIL

    @property
    def beyond_reach(self) -> int:
        """Subjects that had no chance: they joined after the draw."""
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
    sizes = np.unique(rank[np.r_[spaced, evidence.places[(evidence.places != GONE) & (evidence.places < len(rank))]]])
    inside, outside = (_Side(evidence, sizes, above) for above in (True, False))
    tail = tail_for_any_cut(inside.effective_checks(), purity, evidence.risk) if purity else evidence.risk
    found, missed = inside.count(tail), outside.count(TAIL if purity else evidence.risk)
    population = found.estimate + missed.estimate
    fewest = found.sparing + missed.sparing - np.hypot(found.sparing - found.low, missed.sparing - missed.low)
    most = found.generous + missed.generous + np.hypot(found.high - found.generous, missed.high - missed.generous)
    least_complete = _least_share(found.sparing, found.low, missed.generous, missed.high)
    return pd.DataFrame(
        {
            "subjects": sizes,
            "threshold": evidence.probability[sizes - 1],
            "checked_inside": inside.total(evidence.verdicts != "", inside.itself),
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
def tail_for_any_cut(checks: int, purity: float, risk: float) -> float:
    """The risk to take at each cut, for `risk` over all of them if each is only just too impure (min-P).

    For each candidate, this follows the distribution of the mistakes so far, less the share that has passed a cut.
    """
    steps = np.unique(np.linspace(0, min(checks, MOST_CHECKS), 200).round().astype(int))
    tails, mistakes = risk * np.geomspace(1, 1 / 200, 100), np.arange(int(steps[-1] * (1 - purity)) + 1)
    waiting, passed = np.tile(mistakes == 0, (len(tails), 1)).astype(float), np.zeros(len(tails))
    for so_far in range(1, steps[-1] + 1):
        waiting = purity * waiting + (1 - purity) * np.c_[np.zeros(len(tails)), waiting[:, :-1]]
        if so_far in steps:
            passing = bdtr(np.minimum(mistakes, so_far), so_far, 1 - purity) <= tails[:, None]
            passed += (waiting * passing).sum(axis=1)
            waiting[passing] = 0
    return float(tails[passed <= risk].max(initial=tails[-1]))


class _Side:
    """The subjects above each cut, or those below it."""

    def __init__(self, evidence: Evidence, sizes: np.ndarray, above: bool) -> None:
        self.evidence, self.above = evidence, above
        self.cuts = len(sizes) + 1  # the last holds everybody, and is not on offer
        # A drawn subject goes by the first cut that holds it. One that is GONE is on this side of no cut.
        self.itself, self.likely, other = (
            np.where(places == GONE, len(sizes) if above else 0, np.searchsorted(sizes, places, side="right"))
            for places in (evidence.places, *evidence.stands)
        )
        first, last = np.minimum(self.likely, other), np.maximum(self.likely, other)
        self.surely, self.possibly = (last, first) if above else (first, last)
        self.weights = 1 / evidence.own_chances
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

    def total(self, values: np.ndarray | float, where: np.ndarray) -> np.ndarray:
        """Over the drawn subjects that are `where` on this side."""
        counted = np.ones(len(self.weights)) * values * self.evidence.copies
        return self._accumulated(np.bincount(where, counted, self.cuts))

    def effective_checks(self) -> int:
        total, squares = (self.total(self.weights**power, self.possibly) for power in (1, 2))
        return int(np.ceil(_ratio(total**2, squares, 1).max()))

    def count(self, tail: float) -> _Count:
        yes, no, blank = (self.evidence.verdicts == word for word in ("yes", "no", ""))
        no_chance = self.subjects[:, 0]
        reachable = self.subjects.sum(axis=1) - no_chance
        unseen = self._unseen_weight(tail)
        sparing, low = self._at_least(yes, reachable, unseen, tail)
        without, fewest_without = self._at_least(no, reachable, unseen, tail)
        everyone = reachable + no_chance
        having, answered = (self.total((self.weights - 1) * each, self.likely) for each in (yes, ~blank))
        share = _ratio(having, answered, 0)
        known, unchecked = self._known(yes, ~blank, reachable)
        estimate = ((known + unchecked * share) * _ratio(everyone, reachable, 0)).clip(low, everyone - fewest_without)
        return _Count(estimate, low, everyone - without, everyone - fewest_without, sparing)

    def _known(self, counted: np.ndarray, seen: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many are `counted` as themselves, and how many were not `seen`."""
        checked = self.total(seen, self.itself)
        return self.total(counted, self.itself) * _ratio(subjects, checked, 1).clip(max=1), (subjects - checked).clip(0)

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
        mean_for, mean_against = self.total(others * counted, self.surely), self.total(others * ~counted, self.possibly)
        known, unchecked = self._known(counted, np.ones(len(counted)), subjects)
        estimate = known + unchecked * _ratio(mean_for, mean_for + mean_against, 0)

        mean_against = mean_against + unseen - 1
        scale_for = _ratio(self.total(variance * counted, self.surely), mean_for, 1)
        scale_against = _ratio(self.total(variance * ~counted, self.possibly) + unseen * (unseen - 1), mean_against, 1)
        beta = np.nan_to_num(betaincinv(mean_for / scale_for, mean_against / scale_against, tail))
        share = beta * scale_for / (beta * scale_for + (1 - beta) * scale_against)
        return estimate, np.minimum(estimate, known + np.floor(unchecked * share))


def _least_share(part: np.ndarray, part_low: np.ndarray, rest: np.ndarray, rest_high: np.ndarray) -> np.ndarray:
    """The lower bound of part / (part + rest), from the bounds of the two (Zou and Donner's method for a ratio)."""
    top, bottom = part_low * (2 * part - part_low), rest_high * (2 * rest - rest_high)
    return _ratio(top, top + part * rest + np.sqrt(((part * rest) ** 2 - top * bottom).clip(0)), 0)


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(bottom.shape, float(otherwise)), where=bottom > 0)


@dataclass(frozen=True)
class Cut:
    curve: pd.DataFrame
    row: pd.Series
    certified: bool


def choose_cut(evidence: Evidence, sample: Sample) -> Cut:
    """The cut that meets the goal with most to show for it or, if none does, the one that comes closest."""
    cuts = curve(evidence, sample.purity)
    census = len(evidence.checked) == len(evidence.probability)
    usable = cuts[census | (cuts["checked_inside"] >= min(FEWEST_CHECKS, cuts["checked_inside"].max()))]
    enough = census or cuts["checked_inside"].max() >= FEWEST_CHECKS
    low = usable[f"{sample.goal}_low"]
    if sample.goal == "purity":
        certified = low.max() >= sample.level
        row = usable[low >= min(sample.level, low.max())].iloc[-1]
    else:
        # Completeness only grows with the sample, so one cut's bound holds for all larger ones: no correction is due.
        reached = low >= sample.level  # by no cut, if too many with the tag may be among the unfamiliar subjects
        row = usable[reached].iloc[0] if reached.any() else usable.iloc[-1]
        certified = reached.any() and (census or row["subjects"] < len(evidence.probability))
    return Cut(usable, row, bool(certified and enough and evidence.representative))


def checks_needed(evidence: Evidence, sample: Sample, priority: np.ndarray, random: np.ndarray) -> int | None:
    """Roughly how many more would certify it at the next try if they went like those so far, or None if too many."""
    checked, subjects = len(evidence.checked), len(priority)
    for multiple in FURTHER if checked < subjects else ():
        more = min(10 * int(np.ceil(multiple * checked / 10)), subjects - checked)
        chances = np.maximum(evidence.chances, next_draw(priority, random, evidence.checked, more))
        further = replace(evidence, chances=chances, failed_tries=evidence.failed_tries + 1)
        forecast = choose_cut(replace(further, copies=further.own_chances / evidence.own_chances), sample)
        seen_inside = (evidence.checked < forecast.row["subjects"]).sum()
        if forecast.certified and seen_inside >= min(FEWEST_TO_FORECAST, checked / 3):
            return more
    return None
