"""The raters that are not one network: the paper's baseline, and our own."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from talktag.models.examples import moments
from talktag.topics.features import unit
from talktag.topics.networks import Rater, train_network
from talktag.topics.rated import TOP_RATING, Labels

# The tuned rater's prior: how much of a rating's variance each part may explain. Set beforehand, not fitted.
VARIANCE = {"linear": 0.05, "curved": 0.04, "label": 0.05, "pair": 0.05, "topic": 0.04, "noise": 0.12}


def _within_topic(values: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Each value beside its distance from the topic's mean, since labels compete only within a topic."""
    return np.hstack([values, values - pd.DataFrame(values).groupby(topics).transform("mean").to_numpy()])


def train_baseline(labels: dict[str, Labels], epochs: int, seed: int) -> Rater:
    """Support vector regression for text labels, and a four-layer network for pictures."""
    text = labels["text"]
    regression = make_pipeline(StandardScaler(), SVR(C=0.1)).fit(
        _within_topic(text.features, text.topics), text.ratings
    )
    network = train_network({"picture": labels["picture"]}, "baseline", epochs, seed) if "picture" in labels else None

    def rate(kind: str, candidates: Labels) -> np.ndarray:
        if kind == "picture" and network:
            return network.rate(kind, candidates)
        return regression.predict(_within_topic(candidates.features, candidates.topics))

    return rate


def train_tuned(labels: dict[str, Labels]) -> Rater:
    raters = {kind: _gaussian_process(each) for kind, each in labels.items()}
    return lambda kind, candidates: raters[kind](candidates)


def _gaussian_process(seen: Labels) -> Callable[[Labels], np.ndarray]:
    """Ratings follow the clues, what the label is, and how like labels fared for like topics."""
    mean, deviation = moments(_within_topic(seen.clues, seen.topics))
    label_centre, topic_centre = seen.label_vectors.mean(axis=0), seen.topic_vectors.mean(axis=0)

    def coordinates(labels: Labels) -> tuple[np.ndarray, ...]:
        clues = (_within_topic(labels.clues, labels.topics) - mean) / deviation / len(mean) ** 0.5
        return (
            clues.astype(np.float32),
            unit(labels.label_vectors - label_centre),
            unit(labels.topic_vectors - topic_centre),
        )

    own = coordinates(seen)

    def kernel(labels: Labels) -> np.ndarray:
        other = coordinates(labels)
        clues, label, topic = (first @ second.T for first, second in zip(other, own, strict=True))
        distances = (other[0] ** 2).sum(axis=1)[:, None] + (own[0] ** 2).sum(axis=1) - 2 * clues
        parts = {"linear": clues, "curved": np.exp(-distances / 2), "label": (label + label**2) / 2}
        parts |= {"pair": label * topic, "topic": topic**3}
        return np.sum([VARIANCE[name] * part for name, part in parts.items()], axis=0)

    covariance = kernel(seen)
    covariance[np.diag_indices(len(covariance))] += VARIANCE["noise"]
    weights = cho_solve(cho_factor(covariance, overwrite_a=True), seen.ratings - seen.ratings.mean())
    return lambda labels: (kernel(labels) @ weights + seen.ratings.mean()).clip(0, TOP_RATING)
