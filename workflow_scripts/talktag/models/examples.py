"""What learners are given. Test labels are never part of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

TEXT = "text"


@dataclass(frozen=True)
class Inputs:
    """One row per subject. A missing image has the path "" and a vector of NaN."""

    subject_ids: np.ndarray
    texts: np.ndarray | None = None
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    image_paths: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.subject_ids)

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(
            self.subject_ids[rows],
            None if self.texts is None else self.texts[rows],
            {name: matrix[rows] for name, matrix in self.vectors.items()},
            {name: paths[rows] for name, paths in self.image_paths.items()},
        )

    def text_list(self) -> list[str]:
        return [""] * len(self) if self.texts is None else self.texts.tolist()

    def has(self, name: str) -> np.ndarray:
        if name == TEXT and self.texts is not None:
            return self.texts != ""
        if name in self.vectors:
            return ~np.isnan(self.vectors[name][:, 0])
        return self.image_paths[name] != "" if name in self.image_paths else np.zeros(len(self), bool)

    def has_any(self, names: Iterable[str]) -> np.ndarray:
        return np.any([np.zeros(len(self), bool), *map(self.has, names)], axis=0)

    def joined(self, names: Sequence[str], widths: Sequence[int] | None = None) -> np.ndarray:
        """The named vectors side by side, in a new array."""
        widths = widths or self.widths(names)
        matrix = np.full((len(self), sum(widths)), np.nan, np.float32)
        for name, width, end in zip(names, widths, np.cumsum(widths), strict=True):
            if name in self.vectors and not np.isnan(self.vectors[name][:, 0]).all():
                matrix[:, end - width : end] = self.vectors[name]
        return matrix

    def widths(self, names: Sequence[str]) -> list[int]:
        return [self.vectors[name].shape[1] for name in names]


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: np.ndarray  # subjects by tags, boolean
    validation: np.ndarray  # which rows are validation subjects
    groups: np.ndarray  # equal for subjects that share an image
    spellings: dict[str, list[str]]  # each tag, in column order, with the names it goes by

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.inputs.take(rows), self.labels[rows], self.validation[rows], self.groups[rows], self.spellings
        )

    @property
    def exclusive(self) -> bool:
        """Whether the tags are classes: every subject has exactly one."""
        return bool((self.labels.sum(axis=1) == 1).all())

    def folds(self, count: int, seed: int) -> np.ndarray:
        """A fold for each row, with groups kept whole and rare tags dealt evenly."""
        _, first_rows, group_of = np.unique(self.groups, return_index=True, return_inverse=True)
        rarest = np.where(self.labels, self.labels.sum(axis=0), np.inf).argmin(axis=1)[first_rows]
        dealt = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
        return (dealt.argsort() % count)[group_of]


def indicator_matrix(tag_lists: Iterable[Iterable[str]], tags: Sequence[str]) -> np.ndarray:
    return np.array([[tag in given for tag in tags] for given in map(set, tag_lists)], bool).reshape(-1, len(tags))


def prior_logits(labels: np.ndarray) -> np.ndarray:
    positives = labels.sum(axis=0)
    return np.log((positives + 0.5) / (len(labels) - positives + 0.5))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def standardise(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """In place. What is missing becomes the mean."""
    features -= mean
    features /= scale
    features[np.isnan(features)] = 0
    return features


def moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, passing over NaN; a constant column gets a deviation of 1."""
    blocks = np.array_split(features, max(1, len(features) // 4096))
    count = np.maximum(sum(np.isfinite(block).sum(axis=0) for block in blocks), 1)
    mean = sum(np.nansum(block, axis=0, dtype=np.float64) for block in blocks) / count
    deviation = np.sqrt(sum(np.nansum((block - mean) ** 2, axis=0) for block in blocks) / count)
    return mean.astype(np.float32), np.where(deviation > 1e-6, deviation, 1).astype(np.float32)
