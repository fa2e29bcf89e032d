"""Fitting a model for a whole catalogue, in which most subjects deserve no tag.

Untagged subjects are unlabelled, not negative. So they teach only a gate, whose output is divided by its
mean on tagged subjects (Elkan and Noto 2008): an untagged subject that looks like those passes freely.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from talktag.models import linear
from talktag.models.examples import Examples, Inputs
from talktag.models.fusion import Fusion, f1_thresholds
from talktag.models.member import learner
from talktag.models.model import Gate, Model

FOLDS = 4
FEWEST_FOR_GATE = 20


def shortlist(models: Sequence[Model]) -> list[Model]:
    """Best first by validation, without those that need at least the inputs of a better one."""
    kept: list[Model] = []
    for model in sorted(models, key=lambda model: -model.validation_score):
        if not any(better.inputs.keys() <= model.inputs.keys() for better in kept):
            kept.append(model)
    return kept


def cross_validate(model: Model, examples: Examples, seed: int) -> np.ndarray:
    """Held-out logits for a one-member model that was trained on all of its examples at once."""
    (member,) = model.members
    folds, logits = examples.folds(FOLDS, seed), np.zeros(examples.labels.shape, np.float32)
    for fold in np.unique(folds):
        fit = learner(member.learner).fit(examples.take(folds != fold), member.inputs, member.settings)
        logits[folds == fold] = fit.member.score(examples.inputs.take(folds == fold))
    return logits[None]


def calibrate(model: Model, held_out_logits: np.ndarray, labels: np.ndarray) -> Model:
    """Class weights inflate probabilities, which would tag most of a catalogue."""
    fusion = Fusion.fit(held_out_logits, labels, exclusive=False, from_text=np.zeros(1, bool))
    thresholds = f1_thresholds(fusion.probabilities(held_out_logits), labels)
    return replace(model, fusion=fusion, thresholds=thresholds, calibrated=True)


def fit_gate(model: Model, examples: Examples, background: Inputs, seed: int) -> tuple[Gate | None, np.ndarray]:
    """The gate, and its held-out openness for the examples and then the background."""
    names, known = list(model.inputs), len(examples.labels)
    openness = np.ones((known + len(background), 1))
    usable = np.concatenate([model.accepts(examples.inputs), model.accepts(background)])
    if min(usable[:known].sum(), usable[known:].sum()) < FEWEST_FOR_GATE:
        return None, openness
    widths = examples.inputs.widths(names)
    both = Examples(
        Inputs(
            np.concatenate([examples.inputs.subject_ids, background.subject_ids]),
            vectors={
                name: np.vstack([examples.inputs.vectors[name], background.joined([name], [width])])
                for name, width in zip(names, widths, strict=True)
            },
        ),
        labels=(np.arange(len(usable)) < known)[:, None],
        validation=np.zeros(len(usable), bool),
        groups=np.concatenate([examples.groups, -1 - np.arange(len(background))]),
        spellings={"tagged": []},
    ).take(usable)
    fit = linear.fit(both, names, {"folds": FOLDS, "seed": seed})
    assert fit.held_out is not None
    gate = Gate(fit.member, float(expit(fit.held_out[both.labels]).mean()))
    openness[usable] = gate.openness(fit.held_out)
    return gate, openness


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
