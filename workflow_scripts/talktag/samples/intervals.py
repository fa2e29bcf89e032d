"""Purity, completeness and population at every cut, with intervals; where to cut; and how many more checks it needs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr

from talktag.samples.counts import GONE, TAIL, Count, Evidence, Side, ratio
from talktag.samples.draws import goal_of, next_draw, ranks
from talktag.settings.sections import Sample

MEASURES = ("purity", "completeness", "population")
ENDS = ("", "_low", "_high")
ESTIMATES = [f"{name}{end}" for name in MEASURES for end in ENDS]
CUTS = 250
MOST_CHECKS = 1000  # beyond which the correction for choosing a cut hardly changes
# Without this, the likeliest subject alone is a pure sample if it happens to be checked.
FEWEST_CHECKS = 10
# Among fewer, a run of luck is too common to build on.
FEWEST_TO_FORECAST = 25
# Multiples of the checks so far. A goal that the last would not reach is out of reach.
FURTHER = (0.2, 0.5, 1, 2, 4, 8)


def curve(evidence: Evidence, purity: float | None) -> pd.DataFrame:
    """A row for each cut, smallest sample first. The bounds allow for picking any cut that reaches this `purity`."""
    rank = ranks(evidence.probability[: len(evidence.probability) - evidence.unfamiliar])
    spaced = np.geomspace(1, len(rank), CUTS).round().astype(int) - 1
    sizes = np.unique(rank[np.r_[spaced, evidence.places[(evidence.places != GONE) & (evidence.places < len(rank))]]])
    inside, outside = (Side(evidence, sizes, above) for above in (True, False))
    tail = tail_for_any_cut(inside.effective_checks(), purity, evidence.risk) if purity else evidence.risk
    found, missed = inside.weighed(tail), outside.weighed(TAIL if purity else evidence.risk)
    checked = inside.total(evidence.verdicts != "", inside.itself)
    return _measures(found, missed, sizes).assign(subjects=sizes, checked_inside=checked)


def estimates(evidence: Evidence, sizes: np.ndarray, among: np.ndarray | None = None) -> pd.DataFrame:
    """For samples of these `sizes`, from all that there is: the probabilities, the draw and the other verdicts."""
    inside, outside = (Side(evidence, sizes, above, among) for above in (True, False))
    expected = inside.recalibrated()
    return _measures(inside.assisted(expected), outside.assisted(expected), inside.subjects)


def _measures(found: Count, missed: Count, selected: np.ndarray) -> pd.DataFrame:
    population = found.estimate + missed.estimate
    fewest = found.sparing + missed.sparing - np.hypot(found.sparing - found.low, missed.sparing - missed.low)
    most = found.generous + missed.generous + np.hypot(found.high - found.generous, missed.high - missed.generous)
    least_complete = np.where(missed.high > 0, _least_share(found.sparing, found.low, missed.generous, missed.high), 1)
    most_complete = 1 - _least_share(missed.sparing, missed.low, found.generous, found.high)
    purity = (ratio(each, selected, np.nan) for each in (found.estimate, found.low, found.high))
    complete = ratio(found.estimate, population, np.nan)
    completeness = complete, np.fmin(least_complete, complete), np.fmax(most_complete, complete)
    columns = (*purity, *completeness, population, np.floor(fewest.round(6)), np.ceil(most.round(6)))
    return pd.DataFrame(dict(zip(ESTIMATES, columns, strict=True)))


def vetted_completeness(vetted: int, found: pd.Series) -> dict[str, float]:
    """Of the list of all the subjects that were judged to have the tag."""
    populations = found[["population", "population_high", "population_low"]].to_numpy(float)
    shares = ratio(np.array(vetted), populations, np.nan)
    return {f"vetted_completeness{end}": share for end, share in zip(ENDS, shares, strict=True)}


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


def _least_share(part: np.ndarray, part_low: np.ndarray, rest: np.ndarray, rest_high: np.ndarray) -> np.ndarray:
    """The lower bound of part / (part + rest), from the bounds of the two (Zou and Donner's method for a ratio)."""
    top, bottom = part_low * (2 * part - part_low), rest_high * (2 * rest - rest_high)
    return ratio(top, top + part * rest + np.sqrt(((part * rest) ** 2 - top * bottom).clip(0)), 0)


@dataclass(frozen=True)
class Cut:
    curve: pd.DataFrame
    row: pd.Series
    certified: bool
    refuted: bool = False  # by verdicts from outside the draw


def choose_cut(evidence: Evidence, sample: Sample) -> Cut:
    """The cut that meets the goal with most to show for it or, if none does, the one that comes closest."""
    cuts, (goal, level) = curve(evidence, sample.purity), goal_of(sample)
    census = len(evidence.checked) == len(evidence.probability)
    usable = cuts[census | (cuts["checked_inside"] >= min(FEWEST_CHECKS, cuts["checked_inside"].max()))]
    enough = census or cuts["checked_inside"].max() >= FEWEST_CHECKS
    low = usable[f"{goal}_low"]
    if goal == "purity":
        certified = low.max() >= level
        row = usable[low >= min(level, low.max())].iloc[-1]
    else:
        # Completeness only grows with the sample, so one cut's bound holds for all larger ones: no correction is due.
        reached = low >= level  # by no cut, if too many with the tag may be among the unfamiliar subjects
        row = usable[reached].iloc[0] if reached.any() else usable.iloc[-1]
        certified = reached.any() and (census or row["subjects"] < len(evidence.probability))
    return Cut(usable, row, bool(certified and enough and evidence.representative))


def with_estimates(cut: Cut, evidence: Evidence, sample: Sample) -> Cut:
    """The cut stays where the draw put it, and the goal keeps the interval that was tested, within what is known."""
    sizes, (goal, level) = cut.curve["subjects"].to_numpy(), goal_of(sample)
    certain = _measures(Side(evidence, sizes, True).known(), Side(evidence, sizes, False).known(), sizes)
    low, high = (certain[f"{goal}{end}"].to_numpy() for end in ENDS[1:])
    tested = {f"{goal}{end}": cut.curve[f"{goal}{end}"].to_numpy().clip(low, high) for end in ENDS}
    cuts = estimates(evidence, sizes).assign(subjects=sizes, **tested)
    at = int(np.searchsorted(sizes, cut.row["subjects"]))
    refuted = cut.certified and bool(high[at] < level)
    # Blanks in the draw push the cut about, so until then it is not the one that was asked for.
    answered = evidence.representative and (evidence.verdicts[evidence.places != GONE] != "").all()
    proven = goal == "purity" and bool(answered and low[at] >= level and sizes[at] >= FEWEST_CHECKS)
    return Cut(cuts, cuts.iloc[at], proven or (cut.certified and not refuted), refuted)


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
