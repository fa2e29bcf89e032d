"""One sample, from the catalogue's probabilities and people's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from talktag.files.errors import InputError, did_you_mean
from talktag.files.ids import keys_of
from talktag.labels.names import normalise
from talktag.labels.verdict_files import settle
from talktag.prediction.tagged import slugs
from talktag.samples.cuts import checks_needed, choose_cut
from talktag.samples.draws import expected_size, next_draw, priorities, random_numbers
from talktag.samples.intervals import ESTIMATES, Evidence
from talktag.samples.records import Draws, match_draws
from talktag.samples.summary import Outcome, doubts
from talktag.settings.samples import Sample

# Up to this share they are no cause for doubt, and only the sentence counts them.
USUALLY_UNFAMILIAR = 0.05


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


def make_sample(
    catalogue: pd.DataFrame,
    verdicts: pd.DataFrame,
    sample: Sample,
    records: Path,
    notes: Sequence[str] = (),
    read_only: bool = False,
) -> Made:
    """`records` is the folder that keeps this data set's draws, and `notes` join the status.

    Subjects that are not `familiar` are in no sample. They are drawn like the least likely, and count in the estimates.
    """
    trusted = catalogue["probability"].where(catalogue.get("familiar", np.ones(len(catalogue), bool)))
    ranked = catalogue.drop(columns="familiar", errors="ignore").assign(probability=trusted)
    ranked = ranked.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    ranked = ranked.drop(columns=["ra", "dec"]) if ranked["ra"].isna().all() else ranked
    keys, probability = keys_of(ranked["subject_id"]), ranked["probability"].fillna(0).to_numpy(float)
    familiar = probability[: trusted.count()]
    unfamiliar = len(ranked) - len(familiar)
    random, priority = random_numbers(keys, sample), priorities(probability, sample)
    draws = Draws(records / f"{normalise(sample.tag)}-{sample.seed}", random, read_only)

    settled = settle(verdicts[verdicts["chance"].notna() & (verdicts["cleaned"] == normalise(sample.tag))])
    rows = settled.pairs.assign(place=places_of(settled.pairs["key"], keys))
    rows = rows[rows["place"] >= 0].drop_duplicates("place")
    matched, places = match_draws(rows, draws, priority), rows["place"].to_numpy()
    evidence = Evidence(probability, matched.chances, places, rows["verdict"].to_numpy(str), unfamiliar=unfamiliar)

    waiting, draw = max(min(sample.check, len(ranked)) - len(rows), 0) if len(familiar) else 0, np.zeros(len(ranked))
    if waiting:
        draws.add(draw := next_draw(priority, random, places, waiting))
    asked = np.setdiff1d(np.flatnonzero(random < draw), places)
    asked = asked[np.argsort(random[asked] * 2**30 % 1)]  # the last digits have no bearing on being drawn
    to_check = ranked.iloc[asked].drop(columns="probability").assign(chance=[float(f"{c:.6g}") for c in draw[asked]])
    to_check.insert(1, "tag", sample.tag)
    to_check.insert(2, "verdict", "")

    cut = choose_cut(evidence, sample) if len(rows) and len(familiar) else None
    needed = 0 if cut and cut.certified else waiting or None
    if cut and needed is None:
        needed = checks_needed(evidence, sample, priority, random)
    if cut and (cut.certified or (evidence.representative and not waiting)):
        size, estimates, curve = int(cut.row["subjects"]), cut.row[ESTIMATES], cut.curve
    else:
        size, estimates, curve = expected_size(familiar, sample), pd.Series(np.nan, ESTIMATES), _expected(familiar)
    outcome = Outcome(
        sample=sample,
        catalogue=len(ranked),
        unfamiliar=unfamiliar,
        subjects=size,
        threshold=probability[size - 1] if size else np.nan,
        checked=len(rows),
        waiting=waiting,
        needed=needed,
        estimates=estimates,
    )
    doubted = doubts(
        unsure=int((evidence.verdicts == "unsure").sum()),
        disputed=settled.disagreements["subject_id"].unique().tolist(),
        beyond_reach=evidence.beyond_reach if len(rows) else 0,
        strangers=len(settled.pairs) - len(rows),
        unrecorded=matched.unrecorded,
        unfamiliar=unfamiliar if unfamiliar > USUALLY_UNFAMILIAR * len(ranked) else 0,
    )
    so_far = cut.row if cut and evidence.representative else None
    return Made(ranked.head(size), to_check, outcome.row([*doubted, *notes]), curve, so_far)


def places_of(wanted: pd.Series, keys: pd.Series) -> np.ndarray:
    """In the catalogue, or -1. A spreadsheet drops an id's leading zeros."""
    unpadded = keys.str.lstrip("0")
    places = np.full(len(wanted), -1)
    for names in (unpadded, keys):
        found = names[names.isin(wanted)].drop_duplicates(keep=False)
        places = wanted.map(pd.Series(found.index, found)).fillna(pd.Series(places, wanted.index)).to_numpy(int)
    return places


def _expected(probability: np.ndarray) -> pd.DataFrame:
    if not len(probability):
        return pd.DataFrame({"subjects": [1], "purity": 0.0, "completeness": 0.0})
    sizes = np.unique(np.geomspace(min(10, len(probability)), len(probability), 400).round().astype(int))
    found = probability.cumsum()[sizes - 1]
    return pd.DataFrame({"subjects": sizes, "purity": found / sizes, "completeness": found / (found[-1] or 1)})
