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
    networks: Sequence[Fitted]  # the fine-tuned learners, quickest first; it starts from one of them
    forced: bool

    def in_place_of(
        self, teacher: Model, parts: Sequence[Inputs], labels: Labels, scores: np.ndarray, hardware: Hardware
    ) -> Student | None:
        """`parts` are the examples, the test subjects and the untagged sample, and `scores` the teacher's for all."""
        if list(teacher.inputs) != self.networks[0].learner.inputs or not (start := self.start(labels, scores)):
            return None
        examples, test, untagged = parts
        learner = student_of(start, len(examples), len(examples) + len(untagged))
        framed = framed_anew(learner, parts, hardware.threads)
        assert framed[0].frames
        taught_rows = np.r_[: len(examples), len(examples) + len(test) : len(scores)]
        taught = np.vstack([teacher.probabilities(examples, hardware), scores[taught_rows[len(examples) :]]])
        exclusive, frames = (
            teacher.fusion.exclusive and not teacher.prefilter,
            Frames(framed[0].frames.pixels, taught_rows),
        )
        fitted, intercepts = distil(learner, start, frames, taught, exclusive, hardware)
        fusion = replace(Fusion.identity(learner.tags), intercepts=intercepts[None], exclusive=exclusive)
        model = Model(teacher.info, [fitted], fusion, teacher.thresholds)
        answers, features = zip(*(model.probabilities_and_features(part, hardware) for part in framed), strict=True)
        probabilities = np.vstack(answers)
        explained = 1 - np.square(probabilities[taught_rows] - taught).mean() / max(taught.var(axis=0).mean(), 1e-12)
        log.info("The single network explains %.2f of the variance of its teacher's answers", explained)
        return Student(model, probabilities, features) if self.forced or explained >= LEAST_VARIANCE_EXPLAINED else None

    def start(self, labels: Labels, scores: np.ndarray) -> Fitted | None:
        """The first that is about as good as the best, if it is the networks that carry the model."""

        def precision(logits: np.ndarray) -> float:
            return mean_precision(labels, softmax(logits, axis=1) if labels.exclusive else logits)

        held_out = np.nan_to_num(np.array([each.held_out for each in self.networks]))[:, : len(labels)]
        alone, whole = np.array(list(map(precision, held_out))), mean_precision(labels, scores[: len(labels)])
        together = max(*alone, precision(held_out.mean(axis=0)))
        log.info(
            "Held-out average precision: %s of each network, %.3f of all, %.3f of the whole model",
            alone.round(3),
            together,
            whole,
        )
        if self.forced or together >= whole - MOST_PRECISION_LOST:
            return self.networks[(alone >= alone.max() - MOST_PRECISION_LOST).argmax()]
        return None
