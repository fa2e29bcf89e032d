"""A trained model: fitted learners, how they are fused, and all that it takes to use them on new subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit
from sklearn.metrics import average_precision_score

from talktag.labels.matrix import Labels
from talktag.learners.base import Fitted
from talktag.learners.distilled import Distilled
from talktag.learners.examples import Examples, Inputs
from talktag.models.class_mix import class_ratios
from talktag.models.description import ModelInfo
from talktag.models.familiarity import Familiarity, Features
from talktag.models.fusion import Fusion, f1_thresholds
from talktag.settings.inputs import TEXT, InputSpec, Preprocessing

if TYPE_CHECKING:
    from talktag.encoders.hardware import Hardware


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
    def key(self) -> tuple[str, str]:
        return self.info.recipe, self.info.name

    @property
    def decoding(self) -> dict[str, Preprocessing]:
        return {name: spec.preprocessing for name, spec in self.inputs.items() if spec.preprocessing}

    @property
    def distilled(self) -> Distilled | None:
        return next((each.learner for each in self.learners if isinstance(each.learner, Distilled)), None)

    def probabilities(self, inputs: Inputs, hardware: "Hardware | None" = None) -> np.ndarray:
        return self.probabilities_and_features(inputs, hardware)[0]

    def answers(self, inputs: Inputs, hardware: "Hardware | None" = None) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and which subjects are familiar."""
        found, features = self.probabilities_and_features(inputs, hardware)
        return found, self.familiar(inputs, features)

    def familiar(self, inputs: Inputs, features: Features) -> np.ndarray:
        return (
            self.familiarity.judge(inputs, features, self.decoding) if self.familiarity else np.ones(len(inputs), bool)
        )

    def probabilities_and_features(self, inputs: Inputs, hardware: "Hardware | None") -> tuple[np.ndarray, Features]:
        """The features are what the images look like to it: to its own network, or else to the frozen encoder."""
        if self.distilled:
            own, seen = self.distilled.logits_and_features(self.learners[0], inputs, hardware)
            logits, features = [own], _by_images_present(seen, inputs, self.distilled.inputs)
        else:
            logits, features = [fitted.logits(inputs, hardware) for fitted in self.learners], self.image_vectors(inputs)
        found = self.fusion.probabilities(np.reshape(logits, (len(logits), len(inputs), len(self.thresholds))))
        if self.prefilter:
            found = found * self.prefilter.pass_rates(self.prefilter.fitted.logits(inputs))
        return found, features

    def image_vectors(self, inputs: Inputs) -> dict[str, np.ndarray]:
        return {name: vectors for name, vectors in inputs.vectors.items() if name in self.decoding}

    def vector_inputs(self) -> list[str]:
        """The inputs whose encoders have to run."""
        learners = [each.learner for each in [*self.learners, *([self.prefilter.fitted] if self.prefilter else [])]]
        read = {name for each in learners if each.reads == "vectors" for name in each.inputs}
        read |= set(self.familiarity.spreads if self.familiarity and not self.distilled else ())
        return [name for name in self.inputs if name in read]

    def accepts(self, inputs: Inputs) -> np.ndarray:
        """Which subjects have each kind of input that the model was made for."""
        images = [name for name in self.inputs if name != TEXT]
        return (inputs.has(TEXT) | (TEXT not in self.inputs)) & (inputs.has_any(images) | (not images))


def _by_images_present(features: np.ndarray, inputs: Inputs, names: list[str]) -> Features:
    """To one network, a subject looks different with all of its images and with just one."""
    present = np.array([inputs.has(name) for name in names])
    cases = {name: own & (present.sum(axis=0) == 1) for name, own in zip(names, present, strict=True)}
    cases["+".join(names)] = present.all(axis=0)
    return {name: np.where(rows[:, None], features, np.nan) for name, rows in cases.items()}


def mean_precision(labels: Labels, scores: np.ndarray) -> float:
    """Macro average precision, over the tags that have a positive."""
    columns = zip(labels.true.T, scores.T, labels.known.T, strict=True)
    precisions = [average_precision_score(true[rows], score[rows]) for true, score, rows in columns if true.any()]
    return float(np.mean(precisions or 0))


def assemble(scored: Sequence[Fitted], examples: Examples, info: ModelInfo) -> tuple[Model, np.ndarray]:
    """The model, and its probabilities for the subjects that the learners scored, examples first."""
    learners, logits = list(scored), np.array([fitted.held_out for fitted in scored])
    labels, known = examples.labels.majorities(), len(examples.labels)
    fusion, thresholds = Fusion.identity(labels.tags), np.full(labels.tags, 0.5)
    if info.calibrated:
        from_text = np.array([fitted.learner.inputs == [TEXT] for fitted in learners])
        fusion, weights = Fusion.fit(logits[:, :known], labels, labels.exclusive, from_text), None
        # A forum's tags come in bursts, and following those made later subjects' scores worse.
        if labels.exclusive:
            ratios = class_ratios(labels.values.astype(float), examples.validation)
            fusion = replace(fusion, intercepts=fusion.intercepts + np.log(ratios))
            weights = labels.values @ ratios
        thresholds = f1_thresholds(fusion.probabilities(logits[:, :known]), labels, weights)
        useful = fusion.weights.sum(axis=(0, 2)) > 0
        learners = [learners[index] for index in np.flatnonzero(useful)]
        logits, fusion = logits[useful], fusion.of(useful)
    probabilities = fusion.probabilities(logits)
    score = mean_precision(labels[examples.validation], probabilities[:known][examples.validation])
    info = info.model_copy(update={"validation_score": score})
    return Model(info, learners, fusion, thresholds), probabilities
