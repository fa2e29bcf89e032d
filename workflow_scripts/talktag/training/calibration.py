"""The third step: fitting a model to a whole catalogue, in which most subjects deserve no tag.

Untagged subjects are unlabelled, not negative. So they teach only a prefilter, whose output is divided by its
mean on tagged subjects (Elkan and Noto 2008): an untagged subject that looks like those passes freely.
Tags that rest on votes need none of this, as their examples include the ordinary subjects.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from talktag.labels.matrix import Labels
from talktag.learners import linear
from talktag.learners.kinds import code_of
from talktag.learners.subjects import TEST, TRAIN, UNTAGGED, VALIDATION, Subjects
from talktag.machine.hardware import Hardware
from talktag.model.model import Model, Prefilter
from talktag.settings.training import Linear
from talktag.training.fusion import Trained, f1_thresholds, fit_fusion

FOLDS = 4
FEWEST_FOR_PREFILTER = 20


def calibrate(trained: Trained, seed: int, hardware: Hardware) -> Trained:
    """It keeps, and scores, those untagged subjects that have the model's inputs."""
    model, subjects = trained.model, trained.subjects
    subjects = subjects.take(model.accepts(subjects) | ~subjects.are(UNTAGGED))
    known, test, untagged = subjects.are(TRAIN, VALIDATION), subjects.are(TEST), subjects.are(UNTAGGED)
    sparing = np.isin(list(subjects.targets.spellings), subjects.targets.positive_only)
    has_ordinary = untagged.any() or not subjects.labels.true[known][:, sparing].any(axis=1).all()

    scores = np.zeros(subjects.labels.values.shape)
    if model.info.calibrated:
        scores[~untagged] = trained.answers.at(subjects.ids[~untagged]).probabilities
    else:
        model, scores[known] = _cross_validated(model, subjects.examples, seed, recalibrate=bool(has_ordinary))
        scores[test] = model.probabilities(subjects.take(test))
    if untagged.any():
        scores[untagged] = model.probabilities(subjects.take(untagged), hardware)

    if has_ordinary:
        prefilter, pass_rates = fit_prefilter(model, subjects.take(~test), sparing, seed)
        scores[~test] *= pass_rates
        if prefilter:
            scores[test] *= prefilter.pass_rates(prefilter.fitted.logits(subjects.take(test)))
        # The examples are only part of the tagged subjects, so the untagged ones count in proportion.
        weights = np.where(known, model.accepts(subjects), subjects.stands_for * known.sum() / (~untagged).sum())
        raised = sparing_thresholds(model.thresholds, scores[~test], subjects.labels.true[~test], weights[~test])
        model = replace(model, prefilter=prefilter, thresholds=np.where(sparing, raised, model.thresholds))
    # Only the prefilter learns from the untagged subjects' lack of a tag.
    return Trained(model, subjects, model.answers(subjects.ids, scores, known | (untagged & bool(model.prefilter))))


def _cross_validated(model: Model, examples: Subjects, seed: int, recalibrate: bool) -> tuple[Model, np.ndarray]:
    """Held-out probabilities for a model of one learner that was trained on all of its examples at once."""
    spec, labels = model.learners[0].spec, examples.labels.majorities()
    folds, logits = examples.folds(FOLDS, seed), np.zeros((1, *labels.values.shape), np.float32)
    for fold in np.unique(folds):
        fitted = code_of(spec).fit(spec, examples.take(folds != fold))
        logits[0, folds == fold] = fitted.logits(examples.take(folds == fold))
    if recalibrate:  # class weights inflate probabilities, which would tag most of a catalogue
        model = replace(model, fusion=fit_fusion(logits, labels, exclusive=False, from_text=np.zeros(1, bool)))
        thresholds = f1_thresholds(model.fused(logits, len(examples)), labels)
        model = replace(model.with_info(calibrated=True), thresholds=thresholds)
    return model, model.fused(logits, len(examples))


def fit_prefilter(model: Model, subjects: Subjects, tags: np.ndarray, seed: int) -> tuple[Prefilter | None, np.ndarray]:
    """The prefilter for `tags`, and its held-out pass rates."""
    # An example that has only votes or a no is as untagged as the background.
    tagged, usable = np.any(subjects.labels.true[:, tags], axis=1), model.accepts(subjects)
    if min((usable & tagged).sum(), (usable & ~tagged).sum()) < FEWEST_FOR_PREFILTER:
        return None, np.ones((len(subjects), 1))
    subjects = replace(subjects, texts=None, labels=Labels.certain(tagged[:, None]))
    fitted = linear.fit(Linear(inputs=list(model.inputs), folds=FOLDS, seed=seed), subjects.take(usable))
    logits = fitted.logits(subjects)
    logits[usable] = fitted.held_out
    prefilter = Prefilter(fitted, float(expit(logits[usable & tagged]).mean()), tags.tolist())
    return prefilter, prefilter.pass_rates(logits)


def sparing_thresholds(
    thresholds: np.ndarray, probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Raise each threshold until forum subjects get the tag no more often than volunteers gave it."""
    raised = thresholds.copy()
    for tag, given in enumerate(weights @ labels):
        order = np.argsort(-probabilities[:, tag])
        too_many = np.flatnonzero(weights[order].cumsum() > given + 1e-6)
        if len(too_many):
            raised[tag] = max(raised[tag], np.nextafter(probabilities[order[too_many[0]], tag], 2))
    return raised
