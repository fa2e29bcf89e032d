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
from talktag.model.predictions import slugs
from talktag.samples.draws import Records, Try, expected_size, next_draw, priorities
from talktag.samples.evidence import Gathered, gather
from talktag.samples.intervals import ESTIMATES, GONE, Cut, Evidence, checks_needed, choose_cut
from talktag.samples.summary import Outcome, doubts
from talktag.settings.sections import Sample


@dataclass(frozen=True)
class Assessed:
    ranked: pd.DataFrame  # the catalogue, by falling probability
    found: Gathered
    evidence: Evidence
    cut: Cut | None  # None before the first verdict
    asked: pd.Series  # by place, the chance of each subject that needs a verdict
    random: np.ndarray  # of every subject, in a further draw
    disputed: list[str]


@dataclass(frozen=True)
class Made:
    subjects: pd.DataFrame
    to_check: pd.DataFrame
    summary: pd.DataFrame  # one row
    curve: pd.DataFrame  # with no bounds where it is only what the model expects
    so_far: pd.Series | None  # the best cut, also where the draw is answered only in part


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
    unfamiliar, priority = len(ranked) - trusted.count(), priorities(probability, sample)
    settled = settle(verdicts[verdicts["chance"].notna() & (verdicts["cleaned"] == normalise(sample.tag))])
    rows, everybody = _placed(settled.pairs, keys)
    draws = Records(records, sample.tag, everybody, read_only)

    found = gather(rows, draws, sample.seed, probability, unfamiliar, priority)
    asked = _further_draw(found, draws, sample.check, priority) if trusted.count() else found.blank.iloc[:0]
    if len(asked) and asked.index.isin(rows.index).all():  # verdicts whose own record is lost have answered it
        found = gather(rows, draws, sample.seed, probability, unfamiliar, priority)

    this_try = Try(records, sample, keys, found.evidence.places, int(found.tried_unseen))
    evidence = replace(found.evidence, failed_tries=this_try.number)
    cut = choose_cut(evidence, sample) if len(evidence.checked) and trusted.count() else None
    # Less than half of a draw gives no hint of how it will end.
    if cut and evidence.representative and len(evidence.checked) >= len(found.blank) and not read_only:
        this_try.record(cut.certified, finished=found.blank.empty)
    asked, random = asked[~asked.index.isin(rows.index)], draws.random(found.seed)[: len(ranked)]
    return Assessed(ranked, found, evidence, cut, asked, random, settled.disagreements["subject_id"].unique().tolist())


def make_sample(
    catalogue: pd.DataFrame, verdicts: pd.DataFrame, sample: Sample, records: Path, read_only: bool = False
) -> Made:
    """The cut that was measured or, until there is one, that which the model expects."""
    state = assess(catalogue, verdicts, sample, records, read_only)
    evidence, cut, waiting = state.evidence, state.cut, len(state.asked)
    ranked = state.ranked.drop(columns=["ra", "dec"]) if state.ranked["ra"].isna().all() else state.ranked
    familiar = evidence.probability[: len(ranked) - evidence.unfamiliar]
    needed = 0 if cut and cut.certified else waiting or None
    if cut and needed is None:
        needed = checks_needed(evidence, sample, priorities(evidence.probability, sample), state.random)
    if cut and (cut.certified or (evidence.representative and not waiting)):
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
    )
    summary = outcome.row(doubts(evidence, state.found, state.disputed))
    so_far = cut.row if cut and evidence.representative else None
    return Made(ranked.head(size), _check_rows(ranked, state.asked, state.random, sample.tag), summary, curve, so_far)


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
    places, verdicts = found.evidence.places, found.evidence.verdicts
    drawn = places[places != GONE]
    more = min(check - int(((places != GONE) | (verdicts != "")).sum()), len(priority) - len(drawn))
    if more <= 0:
        return found.blank
    chances = next_draw(priority, draws.random(found.seed)[: len(priority)], drawn, more)
    draws.add(draw := draws.new(found.seed, chances))
    new = np.setdiff1d(np.flatnonzero(draw.holds), drawn)
    return pd.concat([found.blank, pd.Series(chances[new], new)])


def _check_rows(ranked: pd.DataFrame, asked: pd.Series, random: np.ndarray, tag: str) -> pd.DataFrame:
    asked = asked.iloc[np.argsort(random[asked.index] * 2**30 % 1)]  # the last digits have no bearing on being drawn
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
