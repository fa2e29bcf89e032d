"""Cross-validated logistic regressions on frozen vectors."""

from typing import Any

import numpy as np

from talktag.models.examples import TEXT, Examples, Inputs, moments, standardise
from talktag.models.logistic import cross_fit
from talktag.models.member import Fit, Member


def _features(inputs: Inputs, names: list[str], widths: list[int]) -> np.ndarray:
    features = inputs.joined(names, widths)
    for name, block in zip(names, np.split(features, np.cumsum(widths)[:-1], axis=1), strict=True):
        block /= np.sqrt(np.einsum("ij,ij->i", block, block))[:, None] + 1e-9
        if name == TEXT:
            block[~inputs.has(TEXT)] = np.nan
    return features


def fit(examples: Examples, names: list[str], settings: dict[str, Any]) -> Fit:
    widths = examples.inputs.widths(names)
    features = _features(examples.inputs, names, widths)
    mean, deviation = moments(features)
    # One scale per input, not per column: an encoder's quiet directions are mostly noise.
    spreads = [np.linalg.norm(block) * len(names) ** 0.5 for block in np.split(deviation, np.cumsum(widths)[:-1])]
    scale = np.repeat(spreads, widths).astype(np.float32)
    folds = examples.folds(settings["folds"], settings["seed"])
    found = cross_fit(standardise(features, mean, scale), examples.labels, folds, examples.inputs.has_any(names))
    arrays = {"mean": mean, "scale": scale, "weights": found.weights, "intercepts": found.intercepts}
    return Fit(Member("linear", names, settings | {"widths": widths, "penalty": found.penalty}, arrays), found.held_out)


def score(member: Member, inputs: Inputs, hardware: object = None) -> np.ndarray:
    arrays = member.arrays
    features = standardise(_features(inputs, member.inputs, member.settings["widths"]), arrays["mean"], arrays["scale"])
    logits = features @ arrays["weights"] + arrays["intercepts"]
    return np.where(inputs.has_any(member.inputs)[:, None], logits, np.nan)
