"""The whole method. The workflow's rules take the same steps, a job each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from talktag.learners import fine_tuning
from talktag.learners.image_network import with_frames
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import TEST, TRAIN, UNTAGGED, VALIDATION, Subjects
from talktag.machine.batches import in_threads
from talktag.machine.hardware import Hardware
from talktag.model.familiarity import Familiarity, common_fields
from talktag.model.model import Model, ModelSet
from talktag.model.predictions import Predictions
from talktag.settings.training import FineTuned, LearnerSpec
from talktag.training.calibration import calibrate
from talktag.training.distillation import distil
from talktag.training.folds import fit_fold, merge_folds
from talktag.training.fusion import Trained, fuse
from talktag.training.recipes import Recipe

LEARNED_NOTHING = "The model learned nothing from these labels, and so gives no tag. Label or judge more subjects."


def train(
    subjects: Subjects, recipe: Recipe, hardware: Hardware, single_network: bool | Literal["auto"] = "auto"
) -> tuple[ModelSet, Predictions]:
    """Every subject that was learned from gets its score from a fit that left it out."""
    labelled = subjects.only(TRAIN, VALIDATION, TEST)
    fits = {name: fit_folds(spec, labelled, hardware) for name, spec in recipe.learners.items()}
    fused = [fuse(recipe.info(name), [fits[each] for each in own], labelled) for name, own in recipe.models.items()]
    best = [replace(fused[place], subjects=subjects) for place in shortlist([each.model for each in fused])]
    calibrated = [calibrate(each, recipe.seed, hardware) for each in best]
    distilled = [
        distil(each, [fits[name] for name in recipe.networks], single_network, hardware) for each in calibrated
    ]
    return gather(distilled, subjects, hardware)


def fit_folds(spec: LearnerSpec, subjects: Subjects, hardware: Hardware) -> Fitted:
    """Each fit keeps to one core, as its job does, so that the result does not depend on how many there are."""
    folds = 1
    if isinstance(spec, FineTuned):
        spec = fine_tuning.framed(spec, subjects.examples)
        folds, subjects = spec.folds, with_frames(spec, subjects, hardware.threads)
    at_once = hardware.threads if hardware.kind == "cpu" else 1
    with threadpool_limits(1):
        return merge_folds(
            list(in_threads(lambda fold: fit_fold(spec, subjects, fold, hardware), range(folds), at_once))
        )


def shortlist(models: Sequence[Model]) -> list[int]:
    """Their places, best first by validation, without those that need at least the inputs of a better one."""
    kept: list[int] = []
    for place in sorted(range(len(models)), key=lambda place: -models[place].info.validation_score):
        if not any(models[better].inputs.keys() <= models[place].inputs.keys() for better in kept):
            kept.append(place)
    return kept


def gather(models: Sequence[Trained], subjects: Subjects, hardware: Hardware) -> tuple[ModelSet, Predictions]:
    """Each subject keeps the answer of the best model that accepts it, as in tagging."""
    models, targets = [with_familiarity(each, hardware) for each in models], subjects.targets
    labelled, rates = np.count_nonzero(~subjects.are(UNTAGGED)), subjects.examples.labels.majorities().rates()
    rates[np.isin(list(targets.spellings), targets.positive_only)] *= labelled / (labelled + subjects.stands_for.sum())
    answers = Predictions.of(subjects.ids, rates)
    for each in reversed(models):
        answers = answers.updated(each.answers.at(each.subjects.ids[each.model.accepts(each.subjects)]))
    fields = {name: field for each in models for name, field in common_fields(each.subjects.examples.images).items()}
    return ModelSet(targets.spellings, rates.tolist(), [each.with_scores() for each in models], fields=fields), answers


def with_familiarity(trained: Trained, hardware: Hardware) -> Trained:
    """Learned from the subjects that people have looked at. The rest of a catalogue may hold anything."""
    model, subjects, examples = trained.model, trained.subjects, trained.subjects.examples
    features, known = trained.features or model.image_vectors(subjects), subjects.are(TRAIN, VALIDATION)
    seen = known | (subjects.stands_for > 0)
    usual = [{name: own[seen] for name, own in features.items()}]
    for name in model.inputs if model.is_distilled and len(model.inputs) > 1 else ():
        alone = Subjects(examples.ids, images={name: examples.images[name]})
        usual.append(dict(model.probabilities_and_features(alone, hardware)[1]))
    model = replace(model, familiarity=Familiarity.fit(usual, subjects.take(seen).images, model.inputs))
    familiar, answers = known.copy(), trained.answers.at(subjects.ids)
    familiar[~known] = model.familiar(subjects.take(~known), {name: own[~known] for name, own in features.items()})
    return Trained(model, subjects, model.answers(subjects.ids, answers.probabilities, answers.out_of_fold, familiar))
