"""From members' held-out logits to calibrated probabilities, and a threshold for each tag."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from talktag.models.examples import prior_logits

# How firmly each tag is held to the members' common weights.
TAG_PENALTY = 4.0
SHARED_PENALTY = 0.5
# A member that moves the logits by less than this is not worth running.
NEGLIGIBLE = 0.05
SMOOTHING = 0.75


@dataclass(frozen=True)
class Fusion:
    """One set of weights for each set of members that a subject may have, from the fewest to all."""

    cases: np.ndarray  # cases by members, boolean
    weights: np.ndarray  # cases by members by tags
    intercepts: np.ndarray  # cases by tags
    exclusive: bool

    @classmethod
    def identity(cls, tags: int) -> "Fusion":
        return cls(np.ones((1, 1), bool), np.ones((1, 1, tags)), np.zeros((1, tags)), False)

    @classmethod
    def fit(cls, evidence: np.ndarray, labels: np.ndarray, exclusive: bool, from_text: np.ndarray) -> "Fusion":
        cases = [case for case in (from_text, ~from_text) if case.any() and not case.all()]
        cases.append(np.ones(len(evidence), bool))
        fits = [fit_fusion(evidence * case[:, None, None], labels, exclusive) for case in cases]
        weights, intercepts = (np.array(each) for each in zip(*fits, strict=True))
        return cls(np.array(cases), weights * np.array(cases)[..., None], intercepts, exclusive)

    def of(self, members: np.ndarray) -> "Fusion":
        return Fusion(self.cases[:, members], self.weights[:, members], self.intercepts, self.exclusive)

    def probabilities(self, evidence: np.ndarray) -> np.ndarray:
        present = ~np.isnan(evidence[:, :, 0])
        chosen = (self.cases[:, :, None] | ~present).all(axis=1).argmax(axis=0)
        each = [
            probabilities(evidence, *fit, self.exclusive) for fit in zip(self.weights, self.intercepts, strict=True)
        ]
        return np.array(each)[chosen, np.arange(len(chosen))]


def probabilities(evidence: np.ndarray, weights: np.ndarray, intercepts: np.ndarray, exclusive: bool) -> np.ndarray:
    """`evidence` is members by subjects by tags. A member that abstains adds nothing."""
    logits = np.einsum("mst,mt->st", np.nan_to_num(evidence), weights) + intercepts
    return softmax(logits, axis=1) if exclusive else expit(logits)


def fit_fusion(evidence: np.ndarray, labels: np.ndarray, exclusive: bool) -> tuple[np.ndarray, np.ndarray]:
    """A weight per member and tag, and an intercept per tag. A member that does not help gets zeros."""
    evidence = np.nan_to_num(evidence).astype(np.float64)
    members, tags = len(evidence), labels.shape[1]
    prior = prior_logits(labels)

    def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared, own, shifts = np.split(flat, [members, members + members * tags])
        return shared[:, None], own.reshape(members, tags), shifts

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        shared, own, shifts = unpack(flat)
        logits = np.einsum("mst,mt->st", evidence, shared * np.exp(own)) + prior + shifts
        if exclusive:
            fit, errors = -(labels * log_softmax(logits, axis=1)).sum(), softmax(logits, axis=1) - labels
        else:
            fit, errors = (np.logaddexp(0, logits) - labels * logits).sum(), expit(logits) - labels
        slopes = np.einsum("mst,st->mt", evidence, errors) * np.exp(own)
        penalty = TAG_PENALTY * (own**2).sum() + SHARED_PENALTY * ((shared**2).sum() + 0.1 * (shifts**2).sum())
        gradients = (
            slopes.sum(axis=1) + SHARED_PENALTY * shared[:, 0],
            slopes * shared + TAG_PENALTY * own,
            errors.sum(axis=0) + SHARED_PENALTY * 0.1 * shifts,
        )
        return fit + penalty / 2, np.concatenate([each.ravel() for each in gradients])

    start = np.concatenate([np.full(members, 1 / max(members, 1)), np.zeros((members + 1) * tags)])
    bounds = [(0.0, 20.0)] * members + [(-3.0, 3.0)] * (members * tags) + [(-30.0, 30.0)] * tags
    shared, own, shifts = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    weights = shared * np.exp(own)
    influence = np.sqrt((evidence.var(axis=1) * weights**2).mean(axis=1, keepdims=True))
    return np.where(influence < NEGLIGIBLE, 0, weights), prior + shifts


def f1_thresholds(held_out: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The cut with the best F1 for each tag, on calibrated held-out probabilities.

    With few positives the observed F1 is jagged, so each label is blended with its probability.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    thresholds = np.ones(labels.shape[1])
    for tag in np.flatnonzero(labels.any(axis=0)):
        order = np.argsort(-held_out[:, tag], kind="stable")
        ranked = held_out[order, tag]
        hits = np.cumsum(weights[order] * (SMOOTHING * ranked + (1 - SMOOTHING) * labels[order, tag]))
        f1 = 2 * hits / (weights[order].cumsum() + hits[-1])
        following = np.append(ranked[1:], 0)
        best = np.where(ranked > following, f1, -1).argmax()  # a cut cannot fall between equal scores
        thresholds[tag] = (ranked[best] + following[best]) / 2
    return thresholds
