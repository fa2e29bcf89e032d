"""The paper's ensemble of classifier chains, in which each tag also sees the tags before it."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from talktag.models.examples import Examples, Inputs, moments, standardise
from talktag.models.logistic import fit_logistic
from talktag.models.member import Fit, Member


def fit(examples: Examples, names: list[str], settings: dict[str, Any]) -> Fit:
    training = examples.take(~examples.validation)
    features, labels = training.inputs.joined(names), training.labels
    mean, scale = moments(features)
    generator = np.random.default_rng(settings["seed"])
    orders = np.array([generator.permutation(labels.shape[1]) for _ in range(settings["chains"])])

    # Links learn from the true earlier tags, so every link of every chain can be fitted at once.
    earlier = np.hstack([places[:, None] < places[None, :] for places in orders.argsort(axis=1)])
    allowed = np.vstack([np.ones((features.shape[1], earlier.shape[1]), bool), earlier])
    rate = labels.mean(axis=0).clip(1e-6, 1 - 1e-6)
    balance = np.where(labels, 0.5 / rate, 0.5 / (1 - rate)).astype(np.float32)
    weights, intercepts = fit_logistic(
        np.hstack([standardise(features, mean, scale), labels.astype(np.float32)]),
        np.tile(labels, len(orders)),
        penalty=1.0,
        emphasis=np.tile(balance, len(orders)),
        allowed=allowed,
        iterations=400,
    )
    arrays = {"mean": mean, "scale": scale, "orders": orders, "weights": weights, "intercepts": intercepts}
    return Fit(Member("chains", names, settings, arrays))


def score(member: Member, inputs: Inputs, hardware: object = None) -> np.ndarray:
    arrays = member.arrays
    chains, tags = arrays["orders"].shape
    features = standardise(inputs.joined(member.inputs), arrays["mean"], arrays["scale"])
    from_features = np.split(features @ arrays["weights"][:-tags] + arrays["intercepts"], chains, axis=1)
    between_tags = np.split(arrays["weights"][-tags:], chains, axis=1)
    total = np.zeros((len(inputs), tags))
    for order, logits, links in zip(arrays["orders"], from_features, between_tags, strict=True):
        for tag in order:
            logits += np.outer(logits[:, tag] >= 0, links[tag])
        total += expit(logits.astype(np.float64))
    return logit((total / chains).clip(1e-12, 1 - 1e-12)).astype(np.float32)
