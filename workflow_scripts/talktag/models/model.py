"""A trained model: members, how they are fused, and all that it takes to use them on new subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit
from sklearn.metrics import average_precision_score

from talktag.models import fusion
from talktag.models.class_mix import class_ratios
from talktag.models.examples import TEXT, Examples, Inputs
from talktag.models.member import Member

if TYPE_CHECKING:
    from talktag.embeddings.hardware import Hardware


@dataclass(frozen=True)
class Gate:
    """The chance that a subject is like the tagged ones at all. Members only ever saw tagged subjects."""

    member: Member
    typical: float  # its mean held-out output for tagged subjects

    def openness(self, logits: np.ndarray) -> np.ndarray:
        return np.minimum(1, expit(np.nan_to_num(logits)) / self.typical)


@dataclass(frozen=True)
class Model:
    recipe: str
    name: str
    text: dict[str, Any]  # how comments are prepared
    inputs: dict[str, dict[str, Any]]  # for each: pooling, checkpoint and, for an image, kind and view
    members: list[Member]
    fusion: fusion.Fusion
    thresholds: np.ndarray
    calibrated: bool
    validation_score: float = 0.0  # macro average precision
    gate: Gate | None = None

    def evidence(self, inputs: Inputs, hardware: "Hardware | None" = None) -> np.ndarray:
        logits = [member.score(inputs, hardware) for member in self.members]
        return np.reshape(logits, (len(self.members), len(inputs), len(self.thresholds)))

    def probabilities(self, inputs: Inputs, hardware: "Hardware | None" = None) -> np.ndarray:
        found = self.fusion.probabilities(self.evidence(inputs, hardware))
        return found * self.gate.openness(self.gate.member.score(inputs)) if self.gate else found

    def vector_inputs(self) -> list[str]:
        """The inputs whose encoders have to run."""
        readers = [m for m in [*self.members, self.gate and self.gate.member] if m and m.reads_vectors]
        return [name for name in self.inputs if any(name in member.inputs for member in readers)]

    def accepts(self, inputs: Inputs) -> np.ndarray:
        """Which subjects have each kind of input that the model was made for."""
        images = [name for name in self.inputs if name != TEXT]
        return (inputs.has(TEXT) | (TEXT not in self.inputs)) & (inputs.has_any(images) | (not images))


def merge_folds(parts: Sequence[tuple[Member, np.ndarray]]) -> tuple[Member, np.ndarray]:
    """One member from those trained fold by fold. Each subject's logits are the mean of the folds that scored it."""
    arrays = {name: array for member, _ in parts for name, array in member.arrays.items()}
    logits = np.ma.masked_invalid([each for _, each in parts]).mean(axis=0).filled(np.nan)
    return replace(parts[0][0], arrays=arrays), logits


def assemble(
    scored: Sequence[tuple[Member, np.ndarray]], examples: Examples, fused: bool, **description: Any
) -> tuple[Model, np.ndarray]:
    """The model, and its probabilities for the subjects that the members scored, examples first."""
    members, evidence = [member for member, _ in scored], np.array([logits for _, logits in scored])
    known, tags = examples.labels.shape
    combined, thresholds = fusion.Fusion.identity(tags), np.full(tags, 0.5)
    if fused:
        from_text = np.array([member.inputs == [TEXT] for member in members])
        combined = fusion.Fusion.fit(evidence[:, :known], examples.labels, examples.exclusive, from_text)
        weights = None
        # A forum's tags come in bursts, and following those made later subjects' scores worse.
        if examples.exclusive:
            ratios = class_ratios(examples.labels, examples.validation)
            combined = replace(combined, intercepts=combined.intercepts + np.log(ratios))
            weights = examples.labels @ ratios
        thresholds = fusion.f1_thresholds(combined.probabilities(evidence[:, :known]), examples.labels, weights)
        useful = combined.weights.sum(axis=(0, 2)) > 0
        members = [members[i] for i in np.flatnonzero(useful)]
        evidence, combined = evidence[useful], combined.of(useful)
    probabilities = combined.probabilities(evidence)
    labels, scores = examples.labels[examples.validation], probabilities[:known][examples.validation]
    precisions = [average_precision_score(y, p) for y, p in zip(labels.T, scores.T, strict=True) if y.any()]
    model = Model(members=members, fusion=combined, thresholds=thresholds, calibrated=fused, **description)
    return replace(model, validation_score=float(np.mean(precisions))), probabilities
