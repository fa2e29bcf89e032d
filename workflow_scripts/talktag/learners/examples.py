"""What learners are given. Test labels are never part of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from talktag.images.refs import NO_IMAGE, ImageRef, Images
from talktag.labels.matrix import Labels
from talktag.settings.inputs import TEXT


@dataclass(frozen=True)
class Frames:
    """Images that are ready for one learner's network."""

    pixels: np.ndarray  # a file, mapped to memory
    places: np.ndarray  # each subject's row in it

    def of(self, rows: Sequence[int]) -> np.ndarray:
        return np.array(self.pixels[self.places[rows]])


@dataclass(frozen=True)
class Inputs:
    """One row per subject. A missing image is a Problem, and has a vector of NaN."""

    subject_ids: np.ndarray
    texts: np.ndarray | None = None
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    images: Images = field(default_factory=dict)
    frames: Frames | None = None

    def __len__(self) -> int:
        return len(self.subject_ids)

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(
            self.subject_ids[rows],
            None if self.texts is None else self.texts[rows],
            {name: matrix[rows] for name, matrix in self.vectors.items()},
            {name: np.array(own, object)[rows].tolist() for name, own in self.images.items()},
            self.frames and Frames(self.frames.pixels, self.frames.places[rows]),
        )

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


def with_frames(parts: Sequence[Inputs], file: Path) -> list[Inputs]:
    """The same `parts` that the file was written from."""
    pixels, ends = np.load(file, mmap_mode="r"), np.cumsum([len(part) for part in parts])
    places = [np.arange(end - len(part), end) for part, end in zip(parts, ends, strict=True)]
    return [replace(part, frames=Frames(pixels, own)) for part, own in zip(parts, places, strict=True)]


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: Labels
    validation: np.ndarray  # which rows are validation subjects
    groups: np.ndarray  # equal for subjects that share an image
    spellings: dict[str, list[str]]  # each tag, in column order, with the names it goes by

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.inputs.take(rows), self.labels[rows], self.validation[rows], self.groups[rows], self.spellings
        )

    def folds(self, count: int, seed: int) -> np.ndarray:
        """A fold for each row, with groups kept whole and rare tags dealt evenly."""
        _, first_rows, group_of = np.unique(self.groups, return_index=True, return_inverse=True)
        rarest = np.where(self.labels.true, self.labels.true.sum(axis=0), np.inf).argmin(axis=1)[first_rows]
        dealt = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
        return (dealt.argsort() % count)[group_of]
