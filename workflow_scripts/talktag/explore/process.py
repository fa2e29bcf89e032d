"""A Gaussian process over the subjects' vectors, in time that is linear in the catalogue."""

from dataclasses import dataclass

import numpy as np

from talktag.explore.vectors import drawn, squared_distances

NOISE = 0.3
# Up to this many examples the process is exact. Beyond, all are learned from, through this many of them.
MOST_ANCHORS = 384
ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Kernel:
    width: float  # the median squared distance between two subjects

    @classmethod
    def fit(cls, sample: np.ndarray) -> "Kernel":
        distances = squared_distances(sample, sample)[np.triu_indices(len(sample), 1)]
        return cls(max(float(np.median(distances)), 1e-6) if len(distances) else 1.0)

    def __call__(self, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
        distances = squared_distances(vectors, others)
        distances *= -1 / self.width
        return np.exp(distances, out=distances)


class Process:
    """Of mean zero and variance one, given noisy `values` at `examples`."""

    def __init__(self, kernel: Kernel, examples: np.ndarray, values: np.ndarray) -> None:
        self.kernel = kernel
        # Those above the mean are the few that are sought, so they get up to half of the places.
        rows = np.arange(len(values))
        sought = drawn(rows[values > 0], max(MOST_ANCHORS // 2, MOST_ANCHORS - int((values <= 0).sum())))
        self.anchors = examples[np.r_[sought, drawn(rows[values <= 0], MOST_ANCHORS - len(sought))]]
        anchors = self.anchors.astype(float)
        sizes, axes = np.linalg.eigh(kernel(anchors, anchors))
        self.whiten = axes[:, sizes > 1e-4] / np.sqrt(sizes[sizes > 1e-4])
        features = kernel(examples.astype(float), anchors) @ self.whiten
        self.covariance = np.linalg.inv(np.eye(features.shape[1]) + features.T @ features / NOISE)
        self.weights = (self.whiten @ (self.covariance @ (features.T @ values)) / NOISE).astype(np.float32)

    def mean(self, vectors: np.ndarray) -> np.ndarray:
        starts = range(0, len(vectors), ROWS_AT_ONCE)
        return np.concatenate(
            [self.kernel(vectors[at : at + ROWS_AT_ONCE], self.anchors) @ self.weights for at in starts]
        )

    def choose(self, vectors: np.ndarray, promise: np.ndarray, curiosity: np.ndarray, count: int) -> list[int]:
        """By `promise` plus `curiosity` times the standard deviation, which each choice lowers for its like."""
        features = self.kernel(vectors, self.anchors) @ self.whiten.astype(np.float32)
        explained = features @ (np.eye(len(self.covariance)) - self.covariance).astype(np.float32)
        variance = 1 - np.einsum("ij,ij->i", features, explained)
        promise, chosen = promise.astype(float), list[int]()
        lessons = np.zeros((min(count, len(vectors)), len(vectors)), np.float32)
        for turn in range(len(lessons)):
            chosen.append(best := int(np.argmax(promise + curiosity * np.sqrt(variance.clip(min=0)))))
            promise[best] = -np.inf
            shared = self.kernel(vectors, vectors[[best]])[:, 0] - features @ explained[best]
            lessons[turn] = (shared - lessons[:turn, best] @ lessons[:turn]) / np.sqrt(max(variance[best], 0) + NOISE)
            variance -= lessons[turn] ** 2
        return chosen
