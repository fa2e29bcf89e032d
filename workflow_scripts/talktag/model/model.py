"""A trained model: fitted learners, how they are fused, and all that it takes to use them on new subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, softmax

from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Subjects
from talktag.machine.installation import package_versions
from talktag.model.description import ModelInfo
from talktag.model.familiarity import Familiarity, Features
from talktag.model.predictions import Predictions
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, InputSpec, Preprocessing
from talktag.settings.training import Student

if TYPE_CHECKING:
    from talktag.machine.hardware import Hardware


@dataclass(frozen=True)
class Fusion:
    """One set of weights for each set of learners that a subject may have, from the fewest to all."""

    cases: np.ndarray  # cases by learners, boolean
    weights: np.ndarray  # cases by learners by tags
    intercepts: np.ndarray  # cases by tags
    exclusive: bool

    @classmethod
    def identity(cls, tags: int) -> "Fusion":
        return cls(np.ones((1, 1), bool), np.ones((1, 1, tags)), np.zeros((1, tags)), False)

    def of(self, learners: np.ndarray) -> "Fusion":
        return Fusion(self.cases[:, learners], self.weights[:, learners], self.intercepts, self.exclusive)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """`logits` are learners by subjects by tags. A learner that abstains adds nothing."""
        chosen = (self.cases[:, :, None] | np.isnan(logits[:, :, 0])).all(axis=1).argmax(axis=0)
        each = np.array([np.einsum("mst,mt->st", np.nan_to_num(logits), weights) for weights in self.weights])
        fused = each[chosen, np.arange(len(chosen))] + self.intercepts[chosen]
        return softmax(fused, axis=1) if self.exclusive else expit(fused)


@dataclass(frozen=True)
class Prefilter:
    """The chance that a subject is like the labelled ones at all, which are all that the learners saw."""

    fitted: Fitted
    typical: float  # its mean held-out output for labelled subjects
    tags: list[bool]  # those that it applies to

    def pass_rates(self, logits: np.ndarray) -> np.ndarray:
        return np.where(self.tags, np.minimum(1, expit(np.nan_to_num(logits)) / self.typical), 1)


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    learners: list[Fitted]
    fusion: Fusion
    thresholds: np.ndarray
    prefilter: Prefilter | None = None
    familiarity: Familiarity | None = None

    @property
    def inputs(self) -> Mapping[str, InputSpec]:
        return self.info.inputs

    @property
    def decoding(self) -> dict[str, Preprocessing]:
        return {name: spec.preprocessing for name, spec in self.inputs.items() if spec.preprocessing}

    @property
    def is_distilled(self) -> bool:
        return any(isinstance(each.spec, Student) for each in self.learners)

    @property
    def is_small(self) -> bool:
        """Whether its network takes less time than reading the images does."""
        return any(isinstance(each.spec, Student) and each.spec.trunk != "whole" for each in self.learners)

    def with_info(self, **found: object) -> "Model":
        return replace(self, info=self.info.model_copy(update=found))

    def predict(self, subjects: Subjects, hardware: "Hardware | None" = None) -> Predictions:
        probabilities, features = self.probabilities_and_features(subjects, hardware)
        return self.answers(subjects.ids, probabilities, familiar=self.familiar(subjects, features))

    def probabilities(self, subjects: Subjects, hardware: "Hardware | None" = None) -> np.ndarray:
        return self.probabilities_and_features(subjects, hardware)[0]

    def probabilities_and_features(
        self, subjects: Subjects, hardware: "Hardware | None"
    ) -> tuple[np.ndarray, Features]:
        """The features are what the images look like to it: to its own network, or else to the frozen encoder."""
        logits, features = [fitted.logits(subjects, hardware) for fitted in self.learners], self.image_vectors(subjects)
        if self.is_distilled:
            logits[0], seen = np.split(logits[0], [len(self.thresholds)], axis=1)
            features = _by_images_present(seen, subjects, self.learners[0].spec.inputs)
        found = self.fused(logits, len(subjects))
        if self.prefilter:
            found = found * self.prefilter.pass_rates(self.prefilter.fitted.logits(subjects))
        return found, features

    def fused(self, logits: Sequence[np.ndarray] | np.ndarray, subjects: int) -> np.ndarray:
        """Probabilities from each learner's logits."""
        found = self.fusion.probabilities(np.reshape(logits, (len(logits), subjects, len(self.thresholds))))
        for group in self.info.alternatives:
            found[:, group] /= found[:, group].sum(axis=1, keepdims=True).clip(min=1)
        return found

    def answers(
        self,
        ids: np.ndarray,
        probabilities: np.ndarray,
        out_of_fold: np.ndarray | bool = False,
        familiar: np.ndarray | bool = True,
    ) -> Predictions:
        """A familiar subject gets the tags that reach their thresholds; but of alternatives, only the likeliest."""
        predicted = (probabilities >= self.thresholds) & np.reshape(familiar, (-1, 1))
        for group in self.info.alternatives:
            likeliest = (probabilities * predicted)[:, group].argmax(axis=1, keepdims=True)
            predicted[:, group] &= likeliest == np.arange(len(group))
        return Predictions.of(ids, probabilities, predicted, (self.info.recipe, self.info.name), out_of_fold, familiar)

    def familiar(self, subjects: Subjects, features: Features) -> np.ndarray | bool:
        return self.familiarity.judge(subjects, features, self.decoding) if self.familiarity else True

    def image_vectors(self, subjects: Subjects) -> Features:
        return {name: vectors for name, vectors in subjects.vectors.items() if name in self.decoding}

    def vector_inputs(self) -> list[str]:
        """The inputs whose encoders have to run."""
        specs = [each.spec for each in [*self.learners, *([self.prefilter.fitted] if self.prefilter else [])]]
        read = {name for each in specs if each.reads == "vectors" for name in each.inputs}
        read |= set(self.familiarity.spreads if self.familiarity and not self.is_distilled else ())
        return [name for name in self.inputs if name in read]

    def accepts(self, subjects: Subjects) -> np.ndarray:
        """Which subjects have each kind of input that the model was made for."""
        images = [name for name in self.inputs if name != TEXT]
        return (subjects.has(TEXT) | (TEXT not in self.inputs)) & (subjects.has_any(images) | (not images))


def _by_images_present(features: np.ndarray, subjects: Subjects, names: list[str]) -> Features:
    """To one network, a subject looks different with all of its images and with just one."""
    present = np.array([subjects.has(name) for name in names])
    cases = {name: own & (present.sum(axis=0) == 1) for name, own in zip(names, present, strict=True)}
    cases["+".join(names)] = present.all(axis=0)
    return {name: np.where(rows[:, None], features, np.nan) for name, rows in cases.items()}


@dataclass(frozen=True)
class ModelSet:
    """What a folder holds: a model for each set of inputs that a subject may have."""

    targets: dict[str, list[str]]  # each tag, in column order, with the names it goes by
    rates: list[float]  # each tag's share of subjects, for those with no usable input
    models: list[Model]  # best first
    simulated: bool = False
    versions: dict[str, str] = field(default_factory=package_versions)
    fields: dict[str, float] = field(default_factory=dict)  # degrees a side, of those images that had one size

    @property
    def images(self) -> dict[str, Kind]:
        """The kind of each image that the models take."""
        return {name: spec.kind for model in self.models for name, spec in model.inputs.items() if spec.kind}
