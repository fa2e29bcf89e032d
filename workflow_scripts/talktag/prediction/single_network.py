"""One quick network in place of a catalogue's image model, where it can do as well."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from talktag.encoders.hardware import Hardware
from talktag.labels.matrix import Labels
from talktag.learners.base import Fitted
from talktag.learners.distilling import distil, student_of
from talktag.learners.examples import Frames, Inputs
from talktag.learners.frames import framed_anew
from talktag.models.familiarity import Features
from talktag.models.fusion import Fusion
from talktag.models.model import Model, mean_precision

# With few labels the frozen encoder carries the model, and no fine-tuned network is a match for it.
MOST_PRECISION_LOST = 0.02
LEAST_VARIANCE_EXPLAINED = 0.8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Student:
    model: Model
    probabilities: np.ndarray  # of all parts
    features: Sequence[Features]  # of each


@dataclass(frozen=True)
class SingleNetwork:
    folds: Fitted  # the fine-tuned ones, which it starts from
    forced: bool

    def in_place_of(
        self, teacher: Model, parts: Sequence[Inputs], labels: Labels, scores: np.ndarray, hardware: Hardware
    ) -> Student | None:
        """`parts` are the examples, the test subjects and the untagged sample, and `scores` the teacher's for all."""
        if list(teacher.inputs) != self.folds.learner.inputs or not (self.forced or self._promising(labels, scores)):
            return None
        examples, test, untagged = parts
        learner = student_of(self.folds, len(examples), len(examples) + len(untagged))
        framed = framed_anew(learner, parts, hardware.threads)
        assert framed[0].frames
        taught_rows = np.r_[: len(examples), len(examples) + len(test) : len(scores)]
        taught = np.vstack([teacher.probabilities(examples, hardware), scores[taught_rows[len(examples) :]]])
        exclusive, frames = (
            teacher.fusion.exclusive and not teacher.prefilter,
            Frames(framed[0].frames.pixels, taught_rows),
        )
        fitted, intercepts = distil(learner, self.folds, frames, taught, exclusive, hardware)
        fusion = replace(Fusion.identity(learner.tags), intercepts=intercepts[None], exclusive=exclusive)
        model = Model(teacher.info, [fitted], fusion, teacher.thresholds)
        answers, features = zip(*(model.probabilities_and_features(part, hardware) for part in framed), strict=True)
        probabilities = np.vstack(answers)
        explained = 1 - np.square(probabilities[taught_rows] - taught).mean() / max(taught.var(axis=0).mean(), 1e-12)
        log.info("The single network explains %.2f of the variance of its teacher's answers", explained)
        return Student(model, probabilities, features) if self.forced or explained >= LEAST_VARIANCE_EXPLAINED else None

    def _promising(self, labels: Labels, scores: np.ndarray) -> bool:
        """Each example has been scored by one network that left it out, and by the whole model."""
        assert self.folds.held_out is not None
        logits = np.nan_to_num(self.folds.held_out[: len(labels)])
        alone = mean_precision(labels, softmax(logits, axis=1) if labels.exclusive else logits)
        whole = mean_precision(labels, scores[: len(labels)])
        log.info("Held-out average precision: %.3f of one network, %.3f of the whole model", alone, whole)
        return alone >= whole - MOST_PRECISION_LOST
