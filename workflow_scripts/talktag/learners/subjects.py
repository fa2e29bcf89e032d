"""The subjects that are learned from or tagged. Test labels are never part of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from talktag.images.refs import NO_IMAGE, ImageRef, Images
from talktag.labels.matrix import Labels
from talktag.settings.inputs import TEXT

TRAIN, VALIDATION, TEST, UNTAGGED = "train", "validation", "test", "untagged"


@dataclass(frozen=True)
class Targets:
    spellings: dict[str, list[str]] = field(default_factory=dict)  # each tag, in column order, with its other names
    alternatives: list[list[str]] = field(default_factory=list)  # of each group, a subject has one at most
    positive_only: Sequence[str] = ()  # the tags whose examples hold no ordinary subject


@dataclass(frozen=True)
class Frames:
    """Images that are ready for one learner's network."""

    pixels: np.ndarray  # a file, mapped to memory
    places: np.ndarray  # each subject's row in it

    def of(self, rows: Sequence[int]) -> np.ndarray:
        return np.array(self.pixels[self.places[rows]])


def _empty() -> Any:
    return field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Subjects:
    """A missing image is a Problem, and has a vector of NaN. Subjects that are only to be tagged have no roles."""

    ids: np.ndarray
    texts: np.ndarray | None = None
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    images: Images = field(default_factory=dict)
    frames: Frames | None = None

    roles: np.ndarray = _empty()
    labels: Labels = field(default_factory=lambda: Labels.certain(np.empty((0, 0))))
    groups: np.ndarray = _empty()  # equal for subjects that show one source
    stands_for: np.ndarray = _empty()  # for an untagged subject, so many of those that people discussed
    targets: Targets = Targets()

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> "Subjects":
        places = np.arange(len(self))[rows].tolist() if self.images else []
        taken = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray | Labels) and len(own)
        }
        return replace(
            self,
            vectors={name: matrix[rows] for name, matrix in self.vectors.items()},
            images={name: [own[place] for place in places] for name, own in self.images.items()},
            frames=self.frames and Frames(self.frames.pixels, self.frames.places[rows]),
            **taken,  # type: ignore[arg-type]
        )

    def are(self, *roles: str) -> np.ndarray:
        return np.isin(self.roles, roles)

    def only(self, *roles: str) -> "Subjects":
        return self if (rows := self.are(*roles)).all() else self.take(rows)

    @property
    def examples(self) -> "Subjects":
        """Those whose labels are learned from."""
        return self.only(TRAIN, VALIDATION)

    def without_test_labels(self) -> "Subjects":
        seen = ~self.are(TEST)[:, None]
        return replace(self, labels=Labels(self.labels.values * seen, self.labels.weights * seen))

    def with_untagged(self, others: "Subjects", stands_for: np.ndarray) -> "Subjects":
        unknown = np.zeros((len(others), self.labels.tags), np.float32)
        return Subjects(
            np.concatenate([self.ids, others.ids]),
            None if self.texts is None else np.array(self.text_list() + others.text_list(), object),
            {name: np.vstack([own, others.joined([name], own.shape[1:])]) for name, own in self.vectors.items()},
            {name: [*own, *others.images.get(name, [NO_IMAGE] * len(others))] for name, own in self.images.items()},
            roles=np.concatenate([self.roles, [UNTAGGED] * len(others)]),
            labels=Labels(np.vstack([self.labels.values, unknown]), np.vstack([self.labels.weights, unknown])),
            groups=np.concatenate([self.groups, self.groups.min(initial=0) - 1 - np.arange(len(others))]),
            stands_for=np.concatenate([np.zeros(len(self)), stands_for]),
            targets=self.targets,
        )

    def by_id(self, scores: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(scores, self.ids)

    def text_list(self) -> list[str]:
        return [""] * len(self) if self.texts is None else self.texts.tolist()

    def has(self, name: str) -> np.ndarray:
        if name == TEXT and self.texts is not None:
            return self.texts != ""
        if name in self.vectors:
            return ~np.isnan(self.vectors[name][:, 0])
        return np.array([isinstance(each, ImageRef) for each in self.images.get(name, [NO_IMAGE] * len(self))], bool)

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

    def folds(self, count: int, seed: int) -> np.ndarray:
        """A fold for each row, with groups kept whole and rare tags dealt evenly."""
        _, first_rows, group_of = np.unique(self.groups, return_index=True, return_inverse=True)
        true = self.labels.true
        rarest = np.where(true.any(axis=1), np.where(true, true.sum(axis=0), np.inf).argmin(axis=1), -1)[first_rows]
        dealt = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
        return (dealt.argsort() % count)[group_of]
