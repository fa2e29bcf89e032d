"""Where to cut, and how many more checks a sample needs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from talktag.samples.draws import next_draw
from talktag.samples.intervals import Evidence, curve
from talktag.settings.samples import Sample

# Without this, the likeliest subject alone is a pure sample if it happens to be checked.
FEWEST_CHECKS = 10
# Among fewer, a run of luck is too common to build on.
FEWEST_TO_FORECAST = 25
# Multiples of the checks so far. A goal that the last would not reach is out of reach.
FURTHER = (0.2, 0.5, 1, 2, 4, 8)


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
