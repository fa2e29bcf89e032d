"""What the verdicts on a sample's draws say of the catalogue as it is now.

A person who has seen the verdicts may remove subjects, delete cutouts or rows, relabel, or draw again. The subjects
that were not checked are still there. So a draw that was begun counts in full, and each verdict goes on standing for
the subjects that it was drawn among.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.special import bdtr

from talktag.samples.counts import GONE, Evidence, gamma_quantile
from talktag.samples.draws import NOT_DRAWN, TOLERANCE, Draw, Records

# On each side, the unchecked subjects that show how far a retraining has moved their part of the ranking.
NEIGHBOURS = 25
# What happens less often than this by accident is taken to have a cause.
UNLIKELY = 0.001

# Gives the priorities with which a lost draw may have been made.
Designs = Callable[[], Sequence[np.ndarray]]


@dataclass(frozen=True)
class Gathered:
    evidence: Evidence
    blank: pd.Series  # by place, the chance of each subject in a begun draw that has no verdict
    seed: int  # for a further draw
    strangers: int  # verdicts on subjects that no draw and no catalogue has
    unrecorded: int  # verdicts from no known draw, which stand for no other subject
    off_record: bool  # whether the evidence is a draw with unequal chances and no record, for want of another
    restored: bool  # whether a lost record was made again
    tried_unseen: bool  # whether lost records show that there was an earlier try


def gather(
    verdicts: pd.DataFrame, records: Records, seed: int, probability: np.ndarray, unfamiliar: int, designs: Designs
) -> Gathered:
    """`verdicts` are settled, and indexed by their subject's place among the keys of `records`."""
    subjects, verdicts = len(probability), verdicts[["verdict", "chance", "rounding", "file"]]
    score = np.where(np.arange(subjects) < subjects - unfamiliar, probability, -1)
    at_random = verdicts[verdicts["chance"] != NOT_DRAWN]
    restored = _restore(at_random[~_explained(at_random, records.draws)], records, seed, designs)
    begun = _begun(_without_coincidences(verdicts, records.draws), records.draws)
    files = _by_file(unexplained := at_random[~_explained(at_random, begun)])
    lost = {
        each for each in {seed, *records.seeds} for rows in files if _drawn_by(rows, records.random(each), subjects)
    }
    own = [rows for rows in files if _is_even_draw(rows, subjects) and not lost]

    # The share that an even draw took is its chance, however that was rounded or shared out among files.
    chances = _chances(begun, [(rows.index < subjects).sum() / subjects for rows in own], subjects)
    parts = [_NO_SUBJECTS, *(_members(draw, begun, score) for draw in begun), *(_own(rows, score) for rows in own)]
    # Beside another draw these could not be weighed, since the chances that they gave its subjects are not known.
    whole = [] if begun or own else [rows for rows in (*files, unexplained) if _is_whole(rows, subjects)]
    for rows in whole[:1]:
        stated = rows["chance"] * min(1, (1 / rows["chance"]).sum() / subjects)
        chances = stated.reindex(range(subjects), fill_value=stated.min()).to_numpy()
        parts.append(_own(rows, score, stated.to_numpy() / chances[0]))
    drawn = pd.concat(parts, ignore_index=True).drop_duplicates("name")
    drawn["verdict"] = verdicts["verdict"].reindex(drawn["place"], fill_value="").to_numpy(str)
    present = drawn["place"].between(0, subjects - 1)
    evidence = Evidence(
        probability,
        chances,
        drawn["place"].where(present, GONE).to_numpy(int),
        drawn["verdict"].to_numpy(str),
        stands=drawn[["from", "to"]].to_numpy(int).T,
        relative_chances=drawn["relative_chance"].to_numpy(float),
        unfamiliar=unfamiliar,
    )
    # Random numbers are no longer random once somebody may have changed the subjects that have the lowest.
    spoilt = lost | {draw.seed for draw in records.draws if _thinned(draw, begun, score)}
    uncounted = at_random.index[~at_random.index.isin(drawn["place"])]
    return Gathered(
        evidence,
        blank=drawn[present & (drawn["verdict"] == "")].set_index("place")["chance"],
        seed=next(each for each in count(seed) if each not in spoilt),
        strangers=int((uncounted >= subjects).sum()),
        unrecorded=int((uncounted < subjects).sum()),
        off_record=bool(whole),
        restored=restored,
        tried_unseen=bool(lost and not whole) or (restored and len(begun) > 1),
    )


def _explained(verdicts: pd.DataFrame, draws: Sequence[Draw]) -> np.ndarray:
    """Which were given in one of these draws, going by their chance."""
    places, explained = verdicts.index.to_numpy(), np.zeros(len(verdicts), bool)
    chances, rounding = verdicts["chance"].to_numpy(), verdicts["rounding"].to_numpy()
    for draw in draws:
        own = draw.chances[places]
        explained |= draw.holds[places] & (abs(own - chances) <= rounding + TOLERANCE * own)
    return explained & (chances != NOT_DRAWN)


def _without_coincidences(verdicts: pd.DataFrame, draws: Sequence[Draw]) -> pd.DataFrame:
    """A round chance, such as 0.2 in somebody's own draw, fits some rows of ours too. Most of its file then do not."""
    fits = pd.Series(_explained(verdicts, draws), verdicts.index, float).where(verdicts["chance"] != NOT_DRAWN)
    return verdicts.assign(
        rounding=verdicts["rounding"].mask(fits.groupby(verdicts["file"]).transform("mean") < 0.5, 0)
    )


def _by_file(verdicts: pd.DataFrame) -> list[pd.DataFrame]:
    return [verdicts[verdicts["file"] == file] for file in verdicts["file"].unique()]


def _restore(unexplained: pd.DataFrame, records: Records, seed: int, designs: Designs) -> bool:
    """A lost record can be made again as long as the probabilities are the same."""
    before = len(records.draws)
    for rows in _by_file(unexplained):
        uncertain = rows[rows["chance"] < 1]
        for priority in (each for each in designs() if rows.index.max() < len(each)):
            scale = (uncertain["chance"] / priority[uncertain.index]).median() if len(uncertain) else np.inf
            if _explained(rows, [again := records.new(seed, np.minimum(1, scale * priority))]).all():
                records.add(again)
                break
    return len(records.draws) > before


def _begun(verdicts: pd.DataFrame, draws: Sequence[Draw]) -> list[Draw]:
    """Oldest first. A verdict that fits several draws counts for the one that was answered most fully."""
    answered = [draw.holds[verdicts.index].sum() / max(draw.holds.sum(), 1) for draw in draws]
    left, chosen = np.ones(len(verdicts), bool), []
    for index in np.argsort(np.negative(answered), kind="stable"):
        # One needs no verdict of its own if other draws have asked about all its subjects.
        fits = draws[index].holds[verdicts.index] if answered[index] == 1 else _explained(verdicts, [draws[index]])
        if (fits & left).any():
            chosen.append(index)
            left &= ~fits
    return [draws[index] for index in sorted(chosen)]


def _drawn_by(rows: pd.DataFrame, random: np.ndarray, subjects: int) -> bool:
    rows = rows[rows.index < subjects]
    most = (rows["chance"] * (1 + TOLERANCE) + rows["rounding"]).clip(upper=1)
    return bool((random[rows.index] < most).all() and most.to_numpy().prod() < UNLIKELY)


def _is_even_draw(rows: pd.DataFrame, subjects: int) -> bool:
    """Somebody's own, which needs no record: everybody had one chance, and no rows are missing."""
    chance = rows["chance"].iloc[0]
    whole = bdtr(min(len(rows), subjects), subjects, max(chance - rows["rounding"].max(), chance / 2)) > UNLIKELY
    return bool(chance and rows["chance"].nunique() == 1 and whole and rows.index.min() < subjects)


def _is_whole(rows: pd.DataFrame, subjects: int) -> bool:
    """Whether their weights add up to the catalogue, as those of a draw that reached all of it and was answered do."""
    if not (rows.index < subjects).any():
        return False
    weights = 1 / np.r_[rows["chance"], rows["chance"].min()]
    return bool(gamma_quantile(weights.sum(), weights @ (weights - 1), 1 - UNLIKELY) >= subjects)


def _chances(draws: Sequence[Draw], even: Sequence[float], subjects: int) -> np.ndarray:
    """Of being in any draw. Those of one seed lie within each other, and those of different seeds are independent."""
    chances = np.full(subjects, 1 - np.prod(np.subtract(1, even)))
    for seed in sorted({draw.seed for draw in draws}):
        chances += (1 - chances) * np.max([draw.chances[:subjects] for draw in draws if draw.seed == seed], axis=0)
    return chances


def _table(name: object, place: object, chance: object, start: object, end: object, relative: object) -> pd.DataFrame:
    """Drawn subjects. Each stands for unchecked ones at the place `from`, or perhaps at `to`, which can be GONE."""
    return pd.DataFrame(
        {"name": name, "place": place, "chance": chance, "from": start, "to": end, "relative_chance": relative}
    )


_NO_SUBJECTS = _table(*np.zeros((6, 0), int))


def _members(draw: Draw, begun: Sequence[Draw], score: np.ndarray) -> pd.DataFrame:
    """One that was removed, lost its score or moved unlike its neighbours stands where the nearest of those is now."""
    subjects, places = len(score), np.flatnonzero(draw.holds)
    unchecked = ~np.any([each.holds[:subjects] for each in begun], axis=0)
    others = np.flatnonzero(unchecked & (draw.ranks[:subjects] >= 0) & (score >= 0))
    others = others[np.argsort(draw.ranks[others])]
    left = draw.left
    names = np.r_[places, -left["random"]]
    ranks, chances = np.r_[draw.ranks[places], left.index], np.r_[draw.chances[places], left["chance"]]
    places = np.r_[places, np.full(len(left), GONE)]
    gone = (places == GONE) | (places >= subjects)
    if not len(others):
        return _table(names, places, chances, places, places, 1.0)[~gone]

    gap = np.searchsorted(draw.ranks[others], ranks)
    before, after = others[(gap - 1).clip(0)], others[gap.clip(max=len(others) - 1)]
    nearest = np.where(abs(draw.ranks[before] - ranks) <= abs(draw.ranks[after] - ranks), before, after)
    width = 2 * (NEIGHBOURS if (np.diff(score[others]) > 0).any() else 1)
    padded = np.r_[np.inf, score[others], 0]
    lowest, highest = (each(padded, width)[gap + 1] for each in (minimum_filter1d, maximum_filter1d))
    now = score[np.where(gone, 0, places)]
    displaced = gone | (((now < lowest) | (now > highest)) & ((now >= 0) | (ranks < _last_scored(draw, score))))
    # Where unchecked subjects went too, a removed one may have stood for those. Then it counts only against a bound.
    others_went = draw.unknown["chance"].sum() - left["chance"].sum() >= 1
    end = np.where(gone, GONE if others_went else nearest, places)
    relative = np.where(gone, chances / draw.chances[nearest], 1)
    return _table(names, places, chances, np.where(displaced, nearest, places), end, relative)


def _last_scored(draw: Draw, score: np.ndarray) -> int:
    """Subjects with no score come last, so one that stood before this rank has lost its score since."""
    return int(draw.ranks[: len(score)][score >= 0].max(initial=0))


def _own(rows: pd.DataFrame, score: np.ndarray, relative: np.ndarray | float = 1.0) -> pd.DataFrame:
    """With no record of where it lay, a subject that was removed or has lost its score may have been the likeliest."""
    places, chance = rows.index.to_numpy(), rows["chance"].min()
    gone = places >= len(score)
    unscored = ~gone & (score[np.where(gone, 0, places)] < 0)
    too_many = unscored.any() and bdtr(unscored.sum() - 1, (score < 0).sum(), chance) > 1 - UNLIKELY
    start = np.where(gone | (unscored & too_many), 0, places)
    return _table(places, places, chance, start, np.where(gone, GONE, places), np.where(gone, relative, 1))


def _thinned(draw: Draw, begun: Sequence[Draw], score: np.ndarray) -> bool:
    """Whether subjects that only this draw showed have since been removed, or have lost their score."""
    subjects, own = len(score), [each for each in begun if each.seed == draw.seed]
    shown = draw.holds & ~np.any([np.zeros_like(draw.holds), *(each.holds for each in own)], axis=0)
    left = set(draw.left["random"]).difference(*(each.left["random"] for each in own))
    unscored = shown[:subjects] & (score < 0) & (draw.ranks[:subjects] < _last_scored(draw, score))
    return bool(left or shown[subjects:].any() or unscored.any())
