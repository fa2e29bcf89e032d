"""Ranking a catalogue: by oddness, by example, by words, or by what a person's judgements show that they want."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.explore.known import BySubject, KnownTags, Rows, read_labels, read_predictions, read_with_vectors
from talktag.explore.lessons import Lessons
from talktag.explore.process import Kernel, Process
from talktag.explore.search import Passages, SentenceEncoder
from talktag.explore.settings import COMMENTS, DESCRIPTION, HASHTAGS, PASSAGES, SUBJECTS, Description
from talktag.explore.vectors import drawn
from talktag.images.lists import from_json
from talktag.images.refs import Images, Located
from talktag.labels.names import normalise
from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint

# Suggestions are chosen among this many of the most promising, by their mean plus so many standard deviations.
SHORTLIST, CURIOSITY = 10_000, 0.5
# This many subjects, drawn at random, stand for the ordinary ones.
ORDINARY = 1000
# A counter-example's say. With more, the best are whatever is least like it, and no longer like the examples.
AGAINST = 0.25
# The score of a subject with nothing to go by. Every other is higher.
UNUSABLE = -1.0


@dataclass(frozen=True)
class Subject:
    subject_id: str
    ra: float  # NaN if unknown
    dec: float
    images: dict[str, Located]
    comments: list[str]  # oldest first, and with nobody named
    labels: dict[str, float]


class Explorer:
    """A ranking has `subject_id` and `score`, best first; `count` keeps only the best. Threads may share one."""

    def __init__(
        self,
        subjects: pd.DataFrame,
        vectors: np.ndarray,
        *,
        kinds: Mapping[str, Kind] | None = None,
        comments: pd.DataFrame | None = None,
        labels: pd.DataFrame | None = None,
        predictions: pd.DataFrame | None = None,
        passages: tuple[pd.DataFrame, np.ndarray] | None = None,
        encode: Callable[[str], np.ndarray] | None = None,
        network: Checkpoint | None = None,
        simulated: bool = False,
        root: Path = Path(),
    ) -> None:
        """Every table has `subject_id`. A row of `vectors` is NaN if there is none.

        `subjects` has `ra`, `dec`, `images` and `unusual` too; `comments`, `body`; `labels`, `tag` and `value`;
        `predictions`, `p_<tag>`. `passages` has `denies` and `body`, and comes with its vectors from `encode`.
        `network` is a ResNet-18 to fine-tune.
        """
        self._subjects, self._vectors, self._root = subjects.reset_index(drop=True), vectors, root
        self.subject_ids: list[str] = subjects["subject_id"].tolist()
        self.kinds, self.simulated = dict(kinds or {}), simulated
        self._rows = Rows(subjects["subject_id"])
        self._usable = ~np.isnan(vectors[:, 0])
        self._ordinary = drawn(np.flatnonzero(self._usable), ORDINARY)
        self._kernel = Kernel.fit(vectors[self._ordinary])
        self._comments = None if comments is None else BySubject(comments, self._rows)
        self._known = KnownTags(labels, predictions, self._rows)
        self.tags = self._known.names
        self._expected_of = lru_cache(8)(self._expected)
        self._lessons = Lessons(network, self.kinds, self._images_of, vectors, self._ordinary)
        self._passages: Passages | None = None
        self.why_no_search: str | None = (
            "Searching by words needs volunteers' comments, and this data set has no forum."
        )
        if passages is not None and encode is not None:
            table, directions = passages
            self.why_no_search = "Searching by words needs comments, and no subject in the catalogue has any."
            if len(table):
                self._passages = Passages(table.assign(row=self._rows.find(table["subject_id"])), directions, encode)
                self.why_no_search = None

    @classmethod
    def load(cls, folder: Path | str) -> "Explorer":
        """From `results/<dataset>`. It holds all that it needs but the images, so a later run does not disturb it."""
        folder = Path(folder).expanduser()
        index = folder / "explore"
        try:
            described = Description.model_validate_json((index / DESCRIPTION).read_bytes())
            encoder = described.text_encoder
            return cls(
                *read_with_vectors(index / SUBJECTS, np.float32),
                kinds=described.kinds,
                comments=pd.read_parquet(index / COMMENTS) if encoder else None,
                labels=read_labels(folder, pd.read_parquet(index / HASHTAGS) if encoder else None),
                predictions=read_predictions(folder),
                passages=read_with_vectors(index / PASSAGES, np.int8) if encoder else None,
                encode=SentenceEncoder(encoder) if encoder else None,
                network=described.network,
                simulated=described.simulated,
                root=folder.absolute().parent.parent,
            )
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(
                f"{folder}: has no complete index. Give results/<dataset>, once the target `explore` has run."
            ) from error

    def subject(self, subject_id: str) -> Subject:
        row = int(self._rows.as_typed([subject_id])[0])
        own, labels = self._subjects.iloc[row], self._known.labels.of(row)
        return Subject(
            own["subject_id"],
            float(own["ra"]),
            float(own["dec"]),
            self._located(own["images"]),
            self._comments.of(row)["body"].tolist() if self._comments else [],
            dict(zip(labels["tag"].tolist(), labels["value"].tolist(), strict=True)),
        )

    def positions(self, subject_ids: Iterable[str]) -> pd.DataFrame:
        return self._subjects[["subject_id", "ra", "dec"]].iloc[self._rows.as_typed(subject_ids)].reset_index(drop=True)

    def labelled(self, tag: str) -> list[str]:
        """Those known to have it."""
        return [self.subject_ids[row] for row in self._known.having(tag)]

    def unusual(self, count: int | None = None) -> pd.DataFrame:
        """By the distance to their nearest neighbours."""
        return self._ranking(self._subjects["unusual"].to_numpy(), count)

    def nearest(self, subject_id: str, among: Iterable[str], count: int | None = None) -> pd.DataFrame:
        """The others `among` those that are in the catalogue."""
        own = self._rows.as_typed([subject_id])
        rows = np.setdiff1d(self._rows.as_typed(among, required=False), own)
        return self._ranking(self._kernel(self._vectors[rows], self._vectors[own])[:, 0], count, rows)

    def like(self, subject_ids: Iterable[str], unlike: Iterable[str] = (), count: int | None = None) -> pd.DataFrame:
        """The examples themselves come first, and the counter-examples last."""
        wanted = self._rows.as_typed(subject_ids)
        if not self._usable[wanted].any():
            raise InputError(f"like: give a subject that has {'a usable image' if self.kinds else 'a comment'}.")
        unwanted = self._rows.as_typed(unlike)
        if len(both := np.intersect1d(wanted, unwanted)):
            raise InputError(f"like: {self.subject_ids[both[0]]!r} is also under `unlike`. Give it once.")
        judged = pd.Series(1.0, np.unique(wanted)).combine_first(pd.Series(0.0, np.unique(unwanted)))
        # Far from every example the process is zero, and what is near a counter-example must come below that.
        scores = self._process(judged[judged == 1]).mean(self._vectors)
        if len(unwanted):
            scores += AGAINST * (self._process(1.5 * judged - 0.5).mean(self._vectors) - scores)
        return self._ranking(_with_judged((scores + 0.5) / 1.5, judged), count)

    def search(self, words: str, count: int | None = None) -> pd.DataFrame:
        """By how well a subject's own comments match, and how much it looks like the subjects whose comments do."""
        nearness = self._matches(words)["nearness"]
        looks = self._resembling(nearness)
        scores = looks / max(np.nanmax(looks), 1e-9)
        scores[nearness.index] += nearness
        return self._ranking(_squashed(scores / 2), count)

    def matching_comments(self, words: str) -> dict[str, str]:
        """By id, for the subjects that `search` finds by their own comments: the comment that comes nearest."""
        bodies = self._matches(words)["body"].dropna()
        return dict(zip((self.subject_ids[row] for row in bodies.index), bodies, strict=True))

    def rank(
        self, judgements: Mapping[str, float], tag: str | None = None, count: int | None = None, wait: bool = True
    ) -> pd.DataFrame:
        """Every subject, given some scores from 0 to 1. A subject that has one keeps it.

        It waits for a network to learn just these scores, or else makes do with the last that did.
        """
        judged = self._judged(judgements)
        if wait:
            self._learn_if_it_can(judged, tag, exactly=True)
        return self._ranking(_with_judged(self._promise(judged, tag)[0], judged), count)

    def suggest(
        self,
        judgements: Mapping[str, float],
        count: int = 10,
        tag: str | None = None,
        exclude: Iterable[str] = (),
        wait: bool = True,
    ) -> list[str]:
        """What to judge next: promising, and unlike each other and those already judged. It can wait for `learn`."""
        judged = self._judged(judgements)
        if wait:
            self._learn_if_it_can(judged, tag, exactly=False)
        promise, spread, process = self._promise(judged, tag)
        unseen = np.ones(len(promise), bool)
        unseen[judged.index] = unseen[self._rows.as_typed(exclude, required=False)] = False
        rows = np.flatnonzero(unseen & self._usable)
        rows = rows[_best(promise[rows], max(SHORTLIST, count))]
        # Choosing for variety is quadratic, so a long list goes on by promise alone.
        chosen = rows[process.choose(self._vectors[rows], promise[rows], CURIOSITY * spread[rows], min(count, 200))]
        ordered = pd.unique(np.r_[chosen, rows[:count], np.flatnonzero(unseen & ~self._usable)[:count]])
        return [self.subject_ids[row] for row in ordered[:count]]

    def would_learn(self, judgements: Mapping[str, float], tag: str | None = None) -> bool:
        """Whether there are enough judgements for a network, and enough new ones since it last learned this tag."""
        return self._lessons.is_due(self._judged(judgements), tag, exactly=False)

    def learn(self, judgements: Mapping[str, float], tag: str | None = None, stop: Event | None = None) -> bool:
        """Fine-tune the network if it `would_learn`, and say whether it did. Other threads can rank meanwhile."""
        try:
            return self._learn(self._judged(judgements), tag, False, stop or Event())
        except CancelledError:
            return False

    def _learn_if_it_can(self, judged: pd.Series, tag: str | None, exactly: bool) -> None:
        try:
            self._learn(judged, tag, exactly, Event())
        except InputError as error:  # such as when the results were copied without the images
            warnings.warn(f"This ranking is by the index alone. {error}", stacklevel=3)

    def _learn(self, judged: pd.Series, tag: str | None, exactly: bool, stop: Event) -> bool:
        with self._lessons.turn:
            if due := self._lessons.is_due(judged, tag, exactly):
                promise, unknown = self._promise(judged, tag, learned=False)[0], self._usable.copy()
                unknown[judged.index] = unknown[self._known.having(tag or "")] = False
                self._lessons.give(judged, tag, promise, np.flatnonzero(unknown)[_best(promise[unknown], None)], stop)
        return due

    def _images_of(self, rows: np.ndarray) -> Images:
        located = [self._located(each) for each in self._subjects["images"].iloc[rows]]
        return {name: [own[name] for own in located] for name in self.kinds}

    def _located(self, images: str) -> dict[str, Located]:
        return {
            name: replace(each, path=each.path and str(self._root / each.path))
            for name, each in from_json(images).items()
        }

    def _matches(self, words: str) -> pd.DataFrame:
        if self._passages is None:
            raise InputError(self.why_no_search)
        return self._passages.matches(words)

    def _judged(self, judgements: Mapping[str, float]) -> pd.Series:
        """By row."""
        for subject_id, score in judgements.items():
            if not (isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1):
                raise InputError(f"explore: the score of {subject_id!r} is {score!r}. Give a number from 0 to 1.")
        scores = pd.Series([float(score) for _, score in judgements.items()], dtype=float)
        return scores.groupby(self._rows.as_typed(judgements.keys())).last()

    def _promise(
        self, judged: pd.Series, tag: str | None, learned: bool = True
    ) -> tuple[np.ndarray, np.ndarray, Process]:
        """Each subject's likely score, how far judgements can move it, and the process that moves it."""
        expected = self._expected_of(normalise(tag)) if tag else None
        if expected is None:
            # The mean judgement, but strictly between no and yes: noes alone, or yeses alone, still teach.
            expected = np.full(len(self._usable), min((judged.sum() + 0.5) / (len(judged) + 2), 0.5))
            spread = np.full(len(expected), 0.5)
        else:
            spread = np.sqrt(expected.clip(0.1, 1))
        process = self._process(surprise := (judged - expected[judged.index]) / spread[judged.index])
        moved = process.mean(self._vectors)
        if learned and (lesson := self._lessons.last(judged, tag)):
            # As a correction, so that judgements of subjects that the network has not seen still count.
            seen = surprise[surprise.index.isin(lesson.rows)]
            moved[lesson.rows] += lesson.mean(seen) - self._process(seen).mean(self._vectors[lesson.rows])
        return np.where(self._usable, expected + spread * moved, np.nan), spread, process

    def _expected(self, tag: str) -> np.ndarray | None:
        """What is believed before any judgement."""
        if tag in self._known.probabilities:
            return self._known.probabilities[tag]
        if not len(self._known.having(tag)):
            return None
        values = self._known.values(tag)
        return np.nan_to_num(_with_judged(self._resembling(values), values))

    def _resembling(self, values: pd.Series) -> np.ndarray:
        """What sets the subjects with high `values` apart from ordinary ones."""
        return self._process(values.combine_first(pd.Series(0.0, self._ordinary))).mean(self._vectors)

    def _process(self, values: pd.Series) -> Process:
        values = values[self._usable[values.index]]
        return Process(self._kernel, self._vectors[values.index], values.to_numpy())

    def _ranking(self, scores: np.ndarray, count: int | None, rows: np.ndarray | None = None) -> pd.DataFrame:
        scores = np.nan_to_num(scores.astype(float), nan=UNUSABLE)
        best = _best(scores, count)
        subject_ids = self._subjects["subject_id"].array.take(best if rows is None else rows[best])
        return pd.DataFrame({"subject_id": subject_ids, "score": scores[best]})


def _best(scores: np.ndarray, count: int | None) -> np.ndarray:
    """Of equal scores, the first in the catalogue."""
    if count is not None and count < 0:
        raise InputError(f"explore: `count` is {count}. Give 0 or more.")
    rows = np.arange(len(scores))
    if count and count < len(scores):
        rows = rows[scores >= np.partition(scores, -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _squashed(scores: np.ndarray, margin: float = 0.05) -> np.ndarray:
    """Strictly between 0 and 1, in the same order, and unchanged but near the ends."""
    inside = scores.astype(float).clip(margin, 1 - margin)
    beyond = scores - inside
    return inside + margin * beyond / (margin + np.abs(beyond))


def _with_judged(scores: np.ndarray, judged: pd.Series) -> np.ndarray:
    scores = _squashed(scores)
    scores[judged.index] = judged
    return scores
