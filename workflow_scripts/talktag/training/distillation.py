"""The fourth step: one quick network in place of an image model, where it can do as well."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from talktag.learners import student
from talktag.learners.image_network import with_frames
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import TEST, TRAIN, UNTAGGED, VALIDATION, Subjects
from talktag.machine.hardware import Hardware
from talktag.model.model import Fusion, Model
from talktag.training.fusion import Trained, mean_precision

# With few labels the frozen encoder carries the model, and no fine-tuned network is a match for it.
MOST_PRECISION_LOST = 0.02
LEAST_VARIANCE_EXPLAINED, LEAST_FOR_ANY_TAG = 0.8, 0.3
# A teacher whose answers vary less than this has little to teach of that tag.
FLAT_VARIANCE = 1e-3

log = logging.getLogger(__name__)


def distil(trained: Trained, networks: Sequence[Fitted], wanted: bool | Literal["auto"], hardware: Hardware) -> Trained:
    """`networks` are the fine-tuned learners, quickest first. The single one starts from one of them."""
    teacher, subjects, answers, examples = trained.model, trained.subjects, trained.answers, trained.subjects.examples
    if not (wanted and networks and list(teacher.inputs) == networks[0].spec.inputs):
        return trained
    if not (start := best_start(networks, examples, answers.at(examples.ids).probabilities, forced=wanted is True)):
        return trained
    spec = student.student_of(start, len(examples), int(np.sum(~subjects.are(TEST))))
    framed = with_frames(spec, subjects, hardware.threads)
    pupils = framed.only(TRAIN, VALIDATION, UNTAGGED)
    taught = answers.at(pupils.ids).probabilities
    taught[~pupils.are(UNTAGGED)] = teacher.probabilities(framed.examples, hardware)
    exclusive = teacher.fusion.exclusive and not teacher.prefilter
    assert pupils.frames
    fitted, intercepts = student.fit(spec, start, pupils.frames, taught, exclusive, hardware)
    fusion = replace(Fusion.identity(spec.tags), intercepts=intercepts[None], exclusive=exclusive)
    model = Model(teacher.info, [fitted], fusion, teacher.thresholds)

    probabilities, features = model.probabilities_and_features(framed, hardware)
    own = model.answers(subjects.ids, probabilities)
    if is_faithful(own.at(pupils.ids).probabilities, taught) or wanted is True:
        return Trained(model, subjects, own.updated(answers.take(answers.out_of_fold)), features)
    return trained


def is_faithful(answers: np.ndarray, taught: np.ndarray) -> bool:
    """Over all tags, and for each: a rare one has little of the variance, and could be lost unnoticed."""
    errors, variances = np.square(answers - taught).mean(axis=0), taught.var(axis=0)
    overall = 1 - errors.mean() / max(variances.mean(), 1e-12)
    worst = 1 - (errors / variances.clip(min=FLAT_VARIANCE)).max()
    log.info("The single network explains %.2f of its teacher's variance, and at worst %.2f of a tag's", overall, worst)
    return bool(overall >= LEAST_VARIANCE_EXPLAINED and worst >= LEAST_FOR_ANY_TAG)


def best_start(networks: Sequence[Fitted], examples: Subjects, scores: np.ndarray, forced: bool) -> Fitted | None:
    """The first that is about as good as the best, if it is the networks that carry the model's `scores`."""
    labels = examples.labels

    def precision(logits: np.ndarray) -> float:
        return mean_precision(labels, softmax(logits, axis=1) if labels.exclusive else logits)

    held_out = np.nan_to_num(np.array([each.held_out_for(examples) for each in networks]))
    alone, whole = np.array(list(map(precision, held_out))), mean_precision(labels, scores)
    together = max(*alone, precision(held_out.mean(axis=0)))
    log.info(
        "Held-out average precision: %s of each network, %.3f of all, %.3f in all", alone.round(3), together, whole
    )
    if forced or together >= whole - MOST_PRECISION_LOST:
        return networks[(alone >= alone.max() - MOST_PRECISION_LOST).argmax()]
    return None
