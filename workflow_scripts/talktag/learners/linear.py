"""Cross-validated logistic regressions on frozen vectors."""

import numpy as np

from talktag.encoders.vectors import moments, standardise
from talktag.learners.kinds import Fitted
from talktag.learners.logistic import cross_fit
from talktag.learners.subjects import Subjects
from talktag.settings.inputs import TEXT
from talktag.settings.training import Linear


def _features(spec: Linear, subjects: Subjects, widths: list[int]) -> np.ndarray:
    features = subjects.joined(spec.inputs, widths)
    for name, block in zip(spec.inputs, np.split(features, np.cumsum(widths)[:-1], axis=1), strict=True):
        block /= np.sqrt(np.einsum("ij,ij->i", block, block))[:, None] + 1e-9
        if name == TEXT:
            block[~subjects.has(TEXT)] = np.nan
    return features


def fit(spec: Linear, examples: Subjects) -> Fitted[Linear]:
    widths = examples.widths(spec.inputs)
    features = _features(spec, examples, widths)
    mean, deviation = moments(features)
    # One scale per input, not per column: an encoder's quiet directions are mostly noise.
    spreads = [np.linalg.norm(block) * len(widths) ** 0.5 for block in np.split(deviation, np.cumsum(widths)[:-1])]
    scale = np.repeat(spreads, widths).astype(np.float32)
    folds, usable = examples.folds(spec.folds, spec.seed), examples.has_any(spec.inputs)
    found = cross_fit(standardise(features, mean, scale), examples.labels, folds, usable)
    arrays = {"mean": mean, "scale": scale, "weights": found.weights, "intercepts": found.intercepts}
    return Fitted(spec.with_settings(widths=widths, penalty=found.penalty), arrays, examples.by_id(found.held_out))


def logits(fitted: Fitted[Linear], subjects: Subjects, hardware: object) -> np.ndarray:
    spec, arrays = fitted.spec, fitted.arrays
    features = standardise(_features(spec, subjects, spec.widths), arrays["mean"], arrays["scale"])
    logits = features @ arrays["weights"] + arrays["intercepts"]
    return np.where(subjects.has_any(spec.inputs)[:, None], logits, np.nan)
