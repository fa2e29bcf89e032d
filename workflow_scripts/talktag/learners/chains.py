"""The paper's ensemble of classifier chains, in which each tag also sees the tags before it."""

import numpy as np
import scipy

from talktag.encoders.vectors import moments, standardise
from talktag.labels.matrix import Labels
from talktag.learners.kinds import Fitted
from talktag.learners.logistic import fit_logistic
from talktag.learners.subjects import TRAIN, Subjects
from talktag.settings.training import Chains


def fit(spec: Chains, examples: Subjects) -> Fitted[Chains]:
    training = examples.only(TRAIN)
    features, labels = training.joined(spec.inputs), training.labels
    mean, scale = moments(features)
    generator = np.random.default_rng(spec.seed)
    orders = np.array([generator.permutation(labels.tags) for _ in range(spec.chains)])

    # Links learn from the true earlier tags, so every link of every chain can be fitted at once.
    earlier = np.hstack([places[:, None] < places[None, :] for places in orders.argsort(axis=1)])
    allowed = np.vstack([np.ones((features.shape[1], earlier.shape[1]), bool), earlier])
    rate = labels.rates().clip(1e-6, 1 - 1e-6)
    balanced = (labels.weights * np.where(labels.true, 0.5 / rate, 0.5 / (1 - rate))).astype(np.float32)
    weights, intercepts = fit_logistic(
        np.hstack([standardise(features, mean, scale), labels.values]),
        Labels(np.tile(labels.values, spec.chains), np.tile(balanced, spec.chains)),
        penalty=1.0,
        allowed=allowed,
        iterations=400,
        from_prior=False,
    )
    return Fitted(spec, {"mean": mean, "scale": scale, "orders": orders, "weights": weights, "intercepts": intercepts})


def logits(fitted: Fitted[Chains], subjects: Subjects, hardware: object) -> np.ndarray:
    spec, arrays = fitted.spec, fitted.arrays
    chains, tags = arrays["orders"].shape
    features = standardise(subjects.joined(spec.inputs), arrays["mean"], arrays["scale"])
    from_features = np.split(features @ arrays["weights"][:-tags] + arrays["intercepts"], chains, axis=1)
    between_tags = np.split(arrays["weights"][-tags:], chains, axis=1)
    total = np.zeros((len(subjects), tags))
    for order, logits, links in zip(arrays["orders"], from_features, between_tags, strict=True):
        for tag in order:
            logits += np.outer(logits[:, tag] >= 0, links[tag])
        total += scipy.special.expit(logits.astype(np.float64))
    return scipy.special.logit((total / chains).clip(1e-12, 1 - 1e-12)).astype(np.float32)
