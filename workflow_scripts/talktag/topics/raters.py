"""What predicts a label's rating: the paper's baseline and networks, and our own Gaussian process."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, zip_longest

import numpy as np
import pandas as pd
import torch
from scipy.linalg import cho_factor, cho_solve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from torch import nn

from talktag.encoders.vectors import moments, unit
from talktag.errors import InputError
from talktag.topics.ratings import TOP_RATING, Candidates

log = logging.getLogger(__name__)

Rater = Callable[[str, Candidates], np.ndarray]

BATCH = 64
DROPOUT = 0.2

FIRST_GUESS = 0.03
ROUNDS = 12
# The variances are fitted on separate groups of topics, as the cost is cubic in a group's size.
LABELS_PER_GROUP = 700


def cross_validate(labels: dict[str, Candidates], folds: int, epochs: int, seeds: Iterable[int]) -> pd.DataFrame:
    """For each run, model and label `row`, the rating predicted by a rater that never saw the topic."""
    topics = 1 + max(each.topics.max() for each in labels.values())
    if topics < folds:
        raise InputError(f"topic_ratings.folds: {folds} folds need as many topics, and there are {topics}.")
    tables = [pd.DataFrame({"run": 0, "model": "", "row": 0, "predicted": 0.0}, index=[])]
    for seed in seeds:
        fold_of = np.random.default_rng(seed).permutation(topics) % folds
        for fold in range(folds):
            seen = {kind: each.take(fold_of[each.topics] != fold) for kind, each in labels.items()}
            raters = {"baseline": train_baseline(seen, epochs, seed), "tuned": train_tuned(seen)}
            raters["disjoint"] = train_network(seen, "disjoint", epochs, seed).rate
            # With one kind of label there is nothing to share: it is the same network.
            raters["joint"] = train_network(seen, "joint", epochs, seed).rate if len(seen) > 1 else raters["disjoint"]
            for kind, each in labels.items():
                unseen = each.take(fold_of[each.topics] == fold)
                for model, rate in raters.items() if len(unseen.rows) else ():
                    columns = {"run": seed, "model": model, "row": unseen.rows, "predicted": rate(kind, unseen)}
                    tables.append(pd.DataFrame(columns))
        log.info("run with seed %d done", seed)
    return pd.concat(tables, ignore_index=True)


def _within_topic(values: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Each value beside its distance from the topic's mean, since labels compete only within a topic."""
    return np.hstack([values, values - pd.DataFrame(values).groupby(topics).transform("mean").to_numpy()])


def train_baseline(labels: dict[str, Candidates], epochs: int, seed: int) -> Rater:
    """The paper's: support vector regression for text labels, and a four-layer network for pictures."""
    text = labels["text"]
    regression = make_pipeline(StandardScaler(), SVR(C=0.1)).fit(
        _within_topic(text.features, text.topics), text.ratings
    )
    network = train_network({"picture": labels["picture"]}, "baseline", epochs, seed) if "picture" in labels else None

    def rate(kind: str, candidates: Candidates) -> np.ndarray:
        if kind == "picture" and network:
            return network.rate(kind, candidates)
        return regression.predict(_within_topic(candidates.features, candidates.topics))

    return rate


def _dense(*widths: int) -> nn.Sequential:
    return nn.Sequential(
        *(layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(), nn.Dropout(DROPOUT)))
    )


class Branch(nn.Module):
    def __init__(self, vector_width: int, feature_width: int) -> None:
        super().__init__()
        self.vectors = _dense(vector_width, 512, 256)
        self.features = _dense(feature_width, 128) if feature_width else None
        self.merged = _dense(256 + (128 if feature_width else 0), 128)

    def forward(self, vectors: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        hidden = self.vectors(vectors)
        return self.merged(torch.cat([hidden, self.features(features)], dim=1) if self.features else hidden)


class RatingNetwork(nn.Module):
    """The paper's: a branch for each kind of label, and last layers that they may share.

    `design` is `joint`, `disjoint`, or `baseline`: four hidden layers that also read a picture's caption.
    """

    def __init__(self, labels: dict[str, Candidates], design: str) -> None:
        super().__init__()
        self.design = design
        self.scaling = {kind: moments(each.features) for kind, each in labels.items()}
        widths = {kind: [part.shape[1] for part in self.tensors(kind, each)] for kind, each in labels.items()}
        self.branches = nn.ModuleDict({kind: Branch(*widths[kind]) for kind in labels})
        last = (128, 64) if design == "baseline" else (128, 64, 32)
        tops = [nn.Sequential(_dense(*last), nn.Linear(last[-1], 1), nn.Sigmoid()) for _ in labels]
        self.tops = nn.ModuleDict({kind: tops[0 if design == "joint" else index] for index, kind in enumerate(labels)})

    def tensors(self, kind: str, labels: Candidates) -> tuple[torch.Tensor, torch.Tensor]:
        parts = [labels.topic_vectors, labels.label_vectors, *([labels.caption_vectors] * (self.design == "baseline"))]
        mean, deviation = self.scaling[kind]
        return torch.from_numpy(np.hstack(parts)), torch.from_numpy((labels.features - mean) / deviation)

    def forward(self, kind: str, vectors: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        return self.tops[kind](self.branches[kind](vectors, features))[:, 0]

    def rate(self, kind: str, labels: Candidates) -> np.ndarray:
        with torch.no_grad():
            return TOP_RATING * self.eval()(kind, *self.tensors(kind, labels)).numpy()


def train_network(labels: dict[str, Candidates], design: str, epochs: int, seed: int) -> RatingNetwork:
    """Batches of each kind alternate, with the mean absolute error of ratings scaled to 0..1."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # Adam's decaying moments otherwise slow a CPU several times over
    network = RatingNetwork(labels, design).train()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    data = {
        kind: (*network.tensors(kind, each), torch.from_numpy(each.ratings).float() / TOP_RATING)
        for kind, each in labels.items()
    }
    for _ in range(epochs):
        for batches in zip_longest(*(torch.randperm(len(each.rows)).split(BATCH) for each in labels.values())):
            for (kind, (vectors, features, ratings)), rows in zip(data.items(), batches, strict=True):
                if rows is not None:
                    optimiser.zero_grad()
                    nn.functional.l1_loss(network(kind, vectors[rows], features[rows]), ratings[rows]).backward()
                    optimiser.step()
    torch.set_flush_denormal(False)
    return network


def train_tuned(labels: dict[str, Candidates]) -> Rater:
    """Ours: a Gaussian process that learns from its training ratings how far to trust each kind of evidence."""
    raters = {kind: _gaussian_process(each) for kind, each in labels.items()}
    return lambda kind, candidates: raters[kind](candidates)


class _Kernels:
    """The ways in which two rated labels can be alike."""

    def __init__(self, seen: Candidates) -> None:
        self.mean, self.deviation = moments(_within_topic(seen.extra_features, seen.topics))
        self.centres = seen.label_vectors.mean(axis=0), seen.topic_vectors.mean(axis=0)

    def _coordinates(self, labels: Candidates) -> list[np.ndarray]:
        standard = (_within_topic(labels.extra_features, labels.topics) - self.mean) / self.deviation
        extra_features = standard / labels.extra_features.shape[1] ** 0.5
        vectors = unit(labels.label_vectors - self.centres[0]), unit(labels.topic_vectors - self.centres[1])
        return [*np.hsplit(extra_features.astype(np.float32), 2), *vectors]

    def __call__(self, first: Candidates, second: Candidates) -> Iterator[np.ndarray]:
        left, right = self._coordinates(first), self._coordinates(second)
        absolute, relative, label, topic = (a @ b.T for a, b in zip(left, right, strict=True))
        lengths = [(np.hstack(side[:2]) ** 2).sum(axis=1) for side in (left, right)]
        yield from (absolute, relative, np.exp((2 * (absolute + relative) - lengths[0][:, None] - lengths[1]) / 4))
        same_label, same_topic = np.exp(4 * (label - 1)), np.exp(20 * (topic - 1))
        yield from (label, same_label, topic, same_topic, label * topic, label * same_topic)


def fit_variances(groups: list[tuple[list[np.ndarray], np.ndarray]]) -> np.ndarray:
    """Each kernel's variance, then the noise's, that make the groups' values likeliest (MacKay's updates)."""
    variances = np.full(len(groups[0][0]) + 1, FIRST_GUESS)
    stacks = [(np.stack([*kernels, np.eye(len(values), dtype=np.float32)]), values) for kernels, values in groups]
    for _ in range(ROUNDS):
        explained, expected = np.zeros((2, len(variances)))
        for kernels, values in stacks:
            inverse = np.linalg.inv(np.tensordot(variances.astype(np.float32), kernels, 1))
            weights = inverse @ values.astype(np.float32)
            explained += kernels @ weights @ weights
            expected += np.tensordot(kernels, inverse)
        # The first guess counts as one observation, which steadies a fit to few ratings.
        variances = (variances**2 * explained + FIRST_GUESS) / (variances * expected + 1)
    return variances


def _gaussian_process(seen: Candidates) -> Callable[[Candidates], np.ndarray]:
    kernels, mean = _Kernels(seen), seen.ratings.mean()
    group_of = np.unique(seen.topics, return_inverse=True)[1] % -(-len(seen.rows) // LABELS_PER_GROUP)
    groups = [seen.take(group_of == group) for group in np.unique(group_of)]
    *variances, noise = fit_variances([(list(kernels(each, each)), each.ratings - mean) for each in groups]).tolist()

    def covariance(labels: Candidates) -> np.ndarray:
        total = np.zeros((len(labels.rows), len(seen.rows)), np.float32)
        for variance, kernel in zip(variances, kernels(labels, seen), strict=True):
            total += variance * kernel
        return total

    among_seen = covariance(seen)
    among_seen[np.diag_indices(len(among_seen))] += noise
    weights = cho_solve(cho_factor(among_seen, overwrite_a=True), seen.ratings - mean)
    return lambda labels: (covariance(labels) @ weights + mean).clip(0, TOP_RATING)
