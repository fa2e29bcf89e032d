"""From a data set's trained models to the one that tags its catalogue."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.encoders.hardware import Hardware
from talktag.images.manifest import check_images
from talktag.images.refs import Images
from talktag.learners.examples import Inputs
from talktag.models.familiarity import Familiarity, Features
from talktag.models.folder import ModelSet, load_models
from talktag.models.model import Model
from talktag.models.training_data import TrainingData, load_training_data
from talktag.prediction import background
from talktag.prediction.single_network import SingleNetwork
from talktag.prediction.tagged import Tagged, as_columns, untaggable
from talktag.prediction.tagger import Tagger
from talktag.settings.fields import Kind
from talktag.settings.files import TrainedFiles


def build_tagger(
    candidates: Sequence[TrainedFiles],
    single: SingleNetwork | None,
    untagged: pd.DataFrame,
    images: Images,
    kinds: Mapping[str, Kind],
    sparing: list[bool],
    hardware: Hardware,
    cache: Path,
    seed: int,
) -> tuple[ModelSet, pd.DataFrame]:
    """Also returns scores for the data set and the `untagged` sample, by fits that left each subject out.

    `sparing` marks the tags whose examples hold no ordinary subject.
    """
    loaded = [load_models(candidate.description.parent) for candidate in candidates]
    source = {each.models[0].key: candidate for each, candidate in zip(loaded, candidates, strict=True)}
    fields = {name: field for each in loaded for name, field in each.fields.items()}
    chosen = replace(loaded[0], models=background.shortlist([each.models[0] for each in loaded]), fields=fields)
    tagger = Tagger(chosen, hardware, cache)
    subjects = tagger.subjects(untagged, images, kinds)
    subjects = replace(subjects, images={k: check_images(own, hardware.threads) for k, own in subjects.images.items()})
    models, held_out = [], []
    for model in chosen.models:
        data = load_training_data(source[model.key].data)
        scores = pd.read_parquet(source[model.key].scores)["probability"].to_numpy().reshape(len(data.subjects), -1)
        prepared = tagger.prepared(model, subjects)
        usable = model.accepts(prepared)
        sample, prepared = untagged[usable], tagger.encoded(model, prepared.take(usable), list(model.inputs))
        model, tagged = _for_catalogue(model, data, scores.copy(), sample, prepared, sparing, hardware, seed)
        parts = [data.examples.inputs, data.test, prepared]
        accepted = np.concatenate([model.accepts(part) for part in parts])
        features: Sequence[Features] = list(map(model.image_vectors, parts))
        if single and (
            student := single.in_place_of(model, parts, data.examples.labels, tagged.probabilities, hardware)
        ):
            model, features = student.model, student.features
            tagged.probabilities[~tagged.out_of_fold] = student.probabilities[~tagged.out_of_fold]
        model = replace(
            model, familiarity=_familiarity(model, parts, features, sample["discussed"].to_numpy(bool), hardware)
        )
        tagged.familiar[len(parts[0]) :] = np.concatenate(list(map(model.familiar, parts[1:], features[1:])))
        tagged.predicted[:] = (tagged.probabilities >= model.thresholds) & tagged.familiar[:, None]
        models.append(model)
        held_out.append(_table(data, sample, tagged)[accepted])
    forum_share = len(data.subjects) / (len(data.subjects) + untagged.loc[untagged["discussed"], "weight"].sum())
    rates = np.where(sparing, np.multiply(chosen.rates, forum_share), chosen.rates).tolist()
    held_out.append(_table(data, untagged, untaggable(len(data.subjects) + len(untagged), rates)))
    # Each subject keeps the score of the best model that accepts it, as in tagging.
    return replace(chosen, models=models, rates=rates), pd.concat(held_out).drop_duplicates("subject_id")


def _for_catalogue(
    model: Model,
    data: TrainingData,
    scores: np.ndarray,
    untagged: pd.DataFrame,
    prepared: Inputs,
    sparing: list[bool],
    hardware: Hardware,
    seed: int,
) -> tuple[Model, Tagged]:
    examples, known = data.examples, len(data.examples.labels)
    needed = len(untagged) or not examples.labels.true[:, sparing].any(axis=1).all()
    if not model.info.calibrated:
        logits = background.cross_validate(model, examples, seed)
        if needed:
            model = background.calibrate(model, logits, examples.labels.majorities())
        scores = np.vstack([model.fusion.probabilities(logits), model.probabilities(data.test)])

    if len(untagged):
        scores = np.vstack([scores, model.probabilities(prepared, hardware)])
    if needed:
        prefilter, pass_rates = background.fit_prefilter(model, examples, prepared, sparing, seed)
        not_test = np.r_[:known, len(data.subjects) : len(scores)]
        scores[not_test] *= pass_rates
        if prefilter:
            scores[known : len(data.subjects)] *= prefilter.pass_rates(prefilter.fitted.logits(data.test))
        # The examples are only part of the tagged subjects, so the untagged ones count in proportion.
        forum_weights = (untagged["weight"] * untagged["discussed"]).to_numpy() * known / len(data.subjects)
        weights = np.concatenate([model.accepts(examples.inputs), forum_weights])
        labels = np.vstack([examples.labels.true, np.zeros((len(untagged), scores.shape[1]), bool)])
        thresholds = background.sparing_thresholds(model.thresholds, scores[not_test], labels, weights)
        model = replace(model, prefilter=prefilter, thresholds=np.where(sparing, thresholds, model.thresholds))

    # Only the prefilter learns from the untagged subjects' lack of a tag.
    trained_on = np.repeat([True, False, bool(model.prefilter)], [known, len(data.test), len(untagged)])
    names = np.tile(np.array(model.key, object), (len(scores), 1))
    return model, Tagged(scores, scores >= model.thresholds, names, trained_on, np.ones(len(scores), bool))


def _familiarity(
    model: Model, parts: Sequence[Inputs], features: Sequence[Features], discussed: np.ndarray, hardware: Hardware
) -> Familiarity | None:
    """From the subjects that people have looked at. The rest of a catalogue may hold anything."""
    untagged = parts[2].take(discussed), {name: own[discussed] for name, own in features[2].items()}
    known = [(parts[0], features[0]), untagged]
    for name in model.inputs if model.distilled and len(model.inputs) > 1 else ():
        alone = Inputs(parts[0].subject_ids, images={name: parts[0].images[name]})
        known.append((Inputs(np.array([])), model.probabilities_and_features(alone, hardware)[1]))
    return Familiarity.fit(known, model.inputs)


def _table(data: TrainingData, untagged: pd.DataFrame, tagged: Tagged) -> pd.DataFrame:
    ids = pd.concat([data.subjects["subject_id"], untagged["subject_id"]], ignore_index=True)
    return as_columns(tagged).assign(subject_id=ids)
