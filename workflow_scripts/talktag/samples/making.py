"""One sample, from the catalogue's probabilities and people's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from talktag.errors import InputError, did_you_mean
from talktag.files.ids import keys_of
from talktag.labels.names import normalise
from talktag.labels.verdict_files import CODE, draw_code, places_of, settle
from talktag.machine.digests import text_digest
from talktag.model.predictions import slugs
from talktag.samples.bins import bin_numbers, bin_table
from talktag.samples.counts import GONE, Evidence
from talktag.samples.draws import EARLIER_SHARES, NOT_DRAWN, Records, Try, expected_size, next_draw, priorities
from talktag.samples.evidence import Gathered, gather
from talktag.samples.intervals import ESTIMATES, Cut, checks_needed, choose_cut, with_estimates
from talktag.samples.summary import Outcome, doubts
from talktag.settings.sections import Sample

# The column that gives the values to bin by. Without it there are no bins.
BINNED = "binned"
# Beside a stored summary, the `Made.digest` of its files.
DIGEST = "digest"


@dataclass(frozen=True)
class Assessed:
    ranked: pd.DataFrame  # the catalogue, by falling probability
    verdicts: pd.Series  # by place, of each subject that has one of any kind
    bins: np.ndarray | None
    found: Gathered
    evidence: Evidence
    cut: Cut | None  # None before the first verdict
    asked: pd.Series  # by place, the chance of each subject that needs a verdict
    priority: np.ndarray  # of every subject, in a further draw
    random: np.ndarray  # likewise
    disputed: list[str]


@dataclass(frozen=True)
class Made:
    subjects: pd.DataFrame
    to_check: pd.DataFrame
    to_vet: list[str]  # the sample's subjects that have no verdict, once the draw is answered
    vetted: pd.DataFrame  # all that were judged to have the tag
    summary: pd.DataFrame  # one row
    bins: pd.DataFrame | None
    curve: pd.DataFrame  # with no bounds where it is only what the model expects
    so_far: pd.Series | None  # the best cut, also where the draw is answered only in part
    digest: str  # of the settings, the ranking and the verdicts


def read_probabilities(path: Path | str, targets: Sequence[str], tag: str) -> pd.DataFrame:
    columns = {normalise(name): f"p_{slug}" for name, slug in zip(targets, slugs(targets), strict=True)}
    if (column := columns.get(normalise(tag))) is None:
        hint = did_you_mean(tag, targets) or f" The targets are {', '.join(targets)}."
        raise InputError(f"samples: {tag!r} is not one of the model's tags.{hint}")
    wanted = [name for name in pq.read_schema(path).names if name in ("subject_id", "ra", "dec", column, "familiar")]
    return pd.read_parquet(path, columns=wanted).rename(columns={column: "probability"})


def assess(
    catalogue: pd.DataFrame, verdicts: pd.DataFrame, sample: Sample, records: Path, read_only: bool = False
) -> Assessed:
    """Gather the evidence, draw whatever more is due, and test the cuts. `records` keeps this data set's draws.

    Subjects that are not `familiar` are in no sample. They are drawn like the least likely, and count in the estimates.
    """
    trusted = catalogue["probability"].where(catalogue.get("familiar", np.ones(len(catalogue), bool)))
    ranked = catalogue.drop(columns="familiar", errors="ignore").assign(probability=trusted)
    ranked = ranked.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    keys, probability = keys_of(ranked["subject_id"]), ranked["probability"].fillna(0).to_numpy(float)
    values = ranked.pop(BINNED).to_numpy() if BINNED in ranked else None
    bins = bin_numbers(values, sample.by) if sample.by and values is not None else None
    unfamiliar, priority = len(ranked) - trusted.count(), priorities(probability, sample, bins)
    verdicts = verdicts[verdicts["cleaned"] == normalise(sample.tag)]
    settled = settle(verdicts[verdicts["chance"].notna()])
    rows, everybody = _placed(settled.pairs, keys)
    judged = _all_judged(rows, verdicts[verdicts["chance"].isna()], keys)
    draws = Records(records, sample.tag, everybody, read_only)

    def designs() -> list[np.ndarray]:
        return [priority, priorities(probability, sample), priorities(probability, sample, shares=EARLIER_SHARES)]

    found = gather(rows, draws, sample.seed, probability, unfamiliar, designs)
    asked = _further_draw(found, draws, sample.check, priority) if trusted.count() else found.blank.iloc[:0]
    if len(asked) and asked.index.isin(rows.index).all():  # verdicts from outside this draw have answered it
        found = gather(rows, draws, sample.seed, probability, unfamiliar, designs)

    this_try = Try(records, sample, keys, found.evidence.places, int(found.tried_unseen))
    known = {word: judged.index[judged == word].to_numpy() for word in ("yes", "no")}
    evidence = replace(found.evidence, failed_tries=this_try.number, known=known)
    cut = choose_cut(evidence, sample) if len(evidence.checked) and trusted.count() else None
    # Less than half of a draw gives no hint of how it will end.
    if cut and evidence.representative and len(evidence.checked) >= len(found.blank) and not read_only:
        this_try.record(cut.certified, finished=found.blank.empty)
    cut = cut and with_estimates(cut, evidence, sample)
    asked = asked[~asked.index.isin(rows.index) & (not (found.off_record and cut and cut.certified))]
    random, disputed = draws.random(found.seed)[: len(ranked)], settled.disagreements["subject_id"].unique().tolist()
    return Assessed(ranked, judged, bins, found, evidence, cut, asked, priority, random, disputed)


def make_sample(
    catalogue: pd.DataFrame, verdicts: pd.DataFrame, sample: Sample, records: Path, read_only: bool = False
) -> Made:
    """The cut that was measured or, until there is one, that which the model expects."""
    state = assess(catalogue, verdicts, sample, records, read_only)
    evidence, cut, waiting = state.evidence, state.cut, len(state.asked)
    ranked = state.ranked.drop(columns=["ra", "dec"]) if state.ranked["ra"].isna().all() else state.ranked
    familiar = evidence.probability[: len(ranked) - evidence.unfamiliar]
    needed = 0 if cut and cut.certified else waiting or None
    if cut and needed is None and not cut.refuted:
        needed = checks_needed(evidence, sample, state.priority, state.random)
    if cut and (cut.certified or (evidence.representative and (state.found.off_record or not waiting))):
        size, estimates, curve = int(cut.row["subjects"]), cut.row[ESTIMATES], cut.curve
    else:
        size, estimates, curve = expected_size(familiar, sample), pd.Series(np.nan, ESTIMATES), _expected(familiar)
    outcome = Outcome(
        sample=sample,
        catalogue=len(ranked),
        unfamiliar=evidence.unfamiliar,
        subjects=size,
        threshold=evidence.probability[size - 1] if size else np.nan,
        checked=int((evidence.verdicts != "").sum()),
        waiting=waiting,
        needed=needed,
        estimates=estimates,
        vetted=len(evidence.known["yes"]),
        unvetted=len(rest := np.setdiff1d(np.arange(size), state.verdicts.index)),
    )
    to_vet = _shuffled(pd.Series(NOT_DRAWN, rest if outcome.can_be_vetted else rest[:0]), state.random)
    to_check = to_vet if sample.vet and not waiting else _shuffled(state.asked, state.random)
    vetted, by = ranked.iloc[np.sort(evidence.known["yes"])], sample.by
    return Made(
        subjects=ranked.head(size).assign(verdict=state.verdicts.reindex(range(size), fill_value="")),
        to_check=_check_rows(ranked, to_check, sample.tag),
        to_vet=ranked["subject_id"].iloc[to_vet.index].tolist(),
        vetted=vetted.assign(selected=vetted.index < size),
        summary=outcome.row(doubts(evidence, state.found, state.disputed)),
        bins=bin_table(evidence, size, state.bins, by, outcome.measured) if by and state.bins is not None else None,
        curve=curve,
        so_far=cut.row if cut and evidence.representative else None,
        digest=_digest(sample, state),
    )


def _digest(sample: Sample, state: Assessed) -> str:
    drawn = pd.Series(state.evidence.verdicts, state.evidence.places)
    parts = state.ranked[["subject_id", "probability"]], state.verdicts, drawn
    sums = [int(pd.util.hash_pandas_object(each, categorize=False).sum()) for each in parts]
    return text_digest(f"{sample.model_dump_json()} {sums}")


def _all_judged(placed: pd.DataFrame, undrawn: pd.DataFrame, keys: pd.Series) -> pd.Series:
    """By place. A verdict that was given in a draw overrules those that were not."""
    verdicts = pd.concat(
        [placed["verdict"], *([_placed(settle(undrawn).pairs, keys)[0]["verdict"]] if len(undrawn) else [])]
    )
    return verdicts[~verdicts.index.duplicated() & (verdicts.index < len(keys))]


def _placed(verdicts: pd.DataFrame, keys: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """The verdicts by their subject's place, and the keys. Subjects that the catalogue lacks come after its own."""
    places = places_of(verdicts["key"], keys)
    others = verdicts["key"][places < 0]
    if len(others) and keys.str.startswith("0").any() and keys.str.len().nunique() == 1:
        others = others.mask(others.str.isdigit(), others.str.zfill(len(keys[0])))
    places = np.where(places < 0, len(keys) + (places < 0).cumsum() - 1, places)
    everybody = pd.concat([keys, others], ignore_index=True)
    return verdicts.set_axis(places)[~everybody.iloc[places].duplicated().to_numpy()], everybody


def _further_draw(found: Gathered, draws: Records, check: int, priority: np.ndarray) -> pd.Series:
    """By place, the chances of the subjects to ask about: the rest of the begun draws, and more up to `check`."""
    # A draw with no record leaves the bounds wide, and cannot be added to.
    places, verdicts = (
        each[:0] if found.off_record else each for each in (found.evidence.places, found.evidence.verdicts)
    )
    drawn = places[places != GONE]
    more = min(check - int(((places != GONE) | (verdicts != "")).sum()), len(priority) - len(drawn))
    if more <= 0:
        return found.blank
    chances = next_draw(priority, draws.random(found.seed)[: len(priority)], drawn, more)
    draws.add(draw := draws.new(found.seed, chances))
    new = np.setdiff1d(np.flatnonzero(draw.holds), drawn)
    return pd.concat([found.blank, pd.Series(chances[new], new)])


def _shuffled(asked: pd.Series, random: np.ndarray) -> pd.Series:
    return asked.iloc[np.argsort(random[asked.index] * 2**30 % 1)]  # the last digits have no bearing on being drawn


def _check_rows(ranked: pd.DataFrame, asked: pd.Series, tag: str) -> pd.DataFrame:
    rows = ranked.iloc[asked.index].drop(columns="probability")
    rows.insert(1, "tag", tag)
    rows.insert(2, "verdict", "")
    return rows.assign(**{CODE: pd.Series(map(draw_code, rows["subject_id"], asked), rows.index, "str")})


def _expected(probability: np.ndarray) -> pd.DataFrame:
    if not len(probability):
        return pd.DataFrame({"subjects": [1], "purity": 0.0, "completeness": 0.0})
    sizes = np.unique(np.geomspace(min(10, len(probability)), len(probability), 400).round().astype(int))
    found = probability.cumsum()[sizes - 1]
    return pd.DataFrame({"subjects": sizes, "purity": found / sizes, "completeness": found / (found[-1] or 1)})
