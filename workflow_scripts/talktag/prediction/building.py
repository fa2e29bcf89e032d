"""From a data set's trained models to the one that tags its catalogue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.embeddings.hardware import Hardware
from talktag.models.folder import ModelSet, load_models
from talktag.models.loading import TrainingData, load_training_data
from talktag.models.model import Model
from talktag.prediction import background
from talktag.prediction.tagged import Tagged, as_columns, untaggable
from talktag.tagger import Tagger


@dataclass(frozen=True)
class Candidate:
    """The files of one trained model."""

    folder: str
    scores: str
    data: Mapping[str, str]


def build_tagger(
    candidates: Sequence[Candidate], untagged: pd.DataFrame, hardware: Hardware, cache: Path, seed: int
) -> tuple[ModelSet, pd.DataFrame]:
    """Also returns scores for the data set and the `untagged` sample, by fits that left each subject out."""
    loaded = [load_models(Path(candidate.folder)) for candidate in candidates]
    source = {(each.models[0].recipe, each.models[0].name): c for each, c in zip(loaded, candidates, strict=True)}
    chosen = replace(loaded[0], models=background.shortlist([each.models[0] for each in loaded]))
    tagger = Tagger(chosen, hardware, cache)
    models, held_out = [], []
    for model in chosen.models:
        candidate = source[model.recipe, model.name]
        data = load_training_data(candidate.data)
        scores = pd.read_parquet(candidate.scores)["probability"].to_numpy().reshape(len(data.subjects), -1)
        model, table = _for_catalogue(model, data, scores.copy(), untagged, tagger, seed)
        models.append(model)
        held_out.append(table)
    forum_share = len(data.subjects) / (len(data.subjects) + untagged.loc[untagged["discussed"], "weight"].sum())
    rates = [rate * forum_share for rate in chosen.rates]
    held_out.append(_table(data, untagged, untaggable(len(data.subjects) + len(untagged), rates)))
    # Each subject keeps the score of the best model that accepts it, as in tagging.
    return replace(chosen, models=models, rates=rates), pd.concat(held_out).drop_duplicates("subject_id")


def _for_catalogue(
    model: Model, data: TrainingData, scores: np.ndarray, untagged: pd.DataFrame, tagger: Tagger, seed: int
) -> tuple[Model, pd.DataFrame]:
    examples, known = data.examples, len(data.examples.labels)
    untagged = untagged[model.accepts(tagger.raw_inputs(model, untagged))]
    if not model.calibrated:
        logits = background.cross_validate(model, examples, seed)
        if len(untagged):
            model = background.calibrate(model, logits, examples.labels)
        scores = np.vstack([model.fusion.probabilities(logits), model.probabilities(data.test)])

    accepted = np.concatenate([model.accepts(examples.inputs), model.accepts(data.test), np.ones(len(untagged), bool)])
    if len(untagged):
        inputs = tagger.inputs(model, untagged, list(model.inputs))
        scores = np.vstack([scores, model.probabilities(inputs, tagger.hardware)])
        gate, openness = background.fit_gate(model, examples, inputs, seed)
        not_test = np.r_[:known, len(data.subjects) : len(scores)]
        scores[not_test] *= openness
        if gate:
            scores[known : len(data.subjects)] *= gate.openness(gate.member.score(data.test))
        # The examples are only part of the tagged subjects, so the untagged ones count in proportion.
        forum_weights = (untagged["weight"] * untagged["discussed"]).to_numpy() * known / len(data.subjects)
        weights = np.concatenate([accepted[:known], forum_weights])
        labels = np.vstack([examples.labels, np.zeros((len(untagged), scores.shape[1]), bool)])
        thresholds = background.sparing_thresholds(model.thresholds, scores[not_test], labels, weights)
        model = replace(model, gate=gate, thresholds=thresholds)

    names = np.tile(np.array([model.recipe, model.name], object), (len(scores), 1))
    return model, _table(data, untagged, Tagged(scores, scores >= model.thresholds, names))[accepted]


def _table(data: TrainingData, untagged: pd.DataFrame, tagged: Tagged) -> pd.DataFrame:
    ids = pd.concat([data.subjects["subject_id"], untagged["subject_id"]], ignore_index=True)
    return pd.DataFrame({"subject_id": ids} | as_columns(tagged))
