"""What the page may ask, and the answers. In the mode `check`, none may hint at what a model or anybody thinks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Annotated, Literal

import pandas as pd
from astropy.coordinates import Angle
from pydantic import BaseModel, Field, StringConstraints

from talktag.errors import InputError
from talktag.explore.explorer import UNUSABLE, Explorer
from talktag.images.refs import Problem
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise
from talktag.report.galleries import link_to
from talktag.review.checking import Check
from talktag.review.verdicts import VerdictBook
from talktag.settings.fields import Tag

Mode = Literal["check", "find", "search", "unusual"]
SCORES = {"yes": 1.0, "no": 0.0}
SIMILAR = 6


class Task(BaseModel):
    mode: Mode
    tag: Annotated[Tag, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^\P{Cc}*$")]


class Wanted(Task):
    words: Annotated[str, Field(max_length=2000)] = ""
    like: list[str] = []
    unlike: list[str] = []
    shown: list[str] = []  # those that the page has already
    count: Annotated[int, Field(ge=1, le=200)] = 24


class About(Task):
    subject: str


class Verdict(About):
    verdict: Literal["yes", "no", "unsure"]


class Undo(About):
    at: Annotated[str, Field(pattern=r"^\d{4}-[\d:.T-]{18}Z$")]


@dataclass(frozen=True)
class Overview:
    dataset: str
    subjects: int
    simulated: bool
    images: list[str]
    pictures: list[str]  # those images that are plots or photographs, and not of the sky
    tags: list[str]
    targets: list[str]
    targets_listed: bool  # in the configuration
    hashtags: bool  # whether those give the targets, when none are listed
    model_given: bool  # so that nothing is trained
    samples: list[dict[str, str | float | bool]]
    why_no_search: str | None
    file: str
    options: str  # that name the configuration on a command line


@dataclass(frozen=True)
class Details:
    position: list[str]
    problems: dict[str, str]  # by image
    comments: Sequence[str] = ()
    labels: Sequence[str] = ()
    link: str | None = None
    similar: Sequence[tuple[str, str]] = ()  # each with what it is known to be


@dataclass
class Session:
    name: str
    explorer: Explorer
    book: VerdictBook
    checks: list[Check]
    targets: list[str]
    targets_listed: bool
    model_given: bool
    link: str | None
    options: str

    def overview(self) -> Overview:
        explorer, tags = self.explorer, dict[str, str]()
        for tag in (*self.targets, *self.book.tags(), *explorer.tags):
            tags.setdefault(normalise(tag), tag)
        return Overview(
            dataset=self.name,
            subjects=len(explorer.subject_ids),
            simulated=explorer.simulated,
            images=list(explorer.kinds),
            pictures=[name for name, kind in explorer.kinds.items() if kind == "picture"],
            tags=list(tags.values()),
            targets=self.targets,
            targets_listed=self.targets_listed,
            hashtags=bool(explorer.tags),
            model_given=self.model_given,
            samples=[
                {"tag": sample.tag, "goal": sample.goal, "level": sample.level, "drawn": check.is_drawn}
                for check in self.checks
                for sample in [check.settings.sample]
            ],
            why_no_search=explorer.why_no_search,
            file=str(self.book.own),
            options=self.options,
        )

    def check(self, tag: str) -> Check:
        if not (check := self._check_if_any(tag)):
            raise InputError(f"{tag!r} has no sample. Add one under `samples` in the configuration.")
        return check

    def verdicts(self, task: Task) -> list[list[str]]:
        """The latest first: the subject, its verdict, and the one that holds among all reviewers."""
        if task.mode == "check":
            rows = self.check(task.tag).own_answers()
        else:
            rows = self._judged(task.tag).drop(list(self._drawn(task.tag)), errors="ignore")
        return rows[["verdict", "settled"]].reset_index().to_numpy().tolist()

    def unseen(self, wanted: Wanted) -> list[str]:
        if wanted.mode == "check":
            shown = set(wanted.shown)
            return [each for each in self.check(wanted.tag).waiting() if each not in shown]
        judged = self._judged(wanted.tag)
        passed = {*wanted.shown, *judged.index, *self._drawn(wanted.tag)}
        if wanted.mode == "find":
            scores = {str(each): SCORES[word] for each, word in judged["settled"].items() if word in SCORES}
            exclude = passed.union(self.explorer.labelled(wanted.tag))
            return self.explorer.suggest(scores, wanted.count, tag=wanted.tag, exclude=exclude)
        count = wanted.count + len(passed)
        if wanted.mode == "unusual":
            ranking = self.explorer.unusual(count)
        elif wanted.like:
            ranking = self.explorer.like(wanted.like, wanted.unlike, count)
        elif examples := self._as_ids(wanted.words):
            ranking = self.explorer.like(examples, count=count)
        else:
            ranking = self.explorer.search(wanted.words, count)
        return [each for each in ranking["subject_id"].tolist() if each not in passed][: wanted.count]

    def details(self, about: About) -> Details:
        subject = self.explorer.subject(about.subject)
        position = _position(subject.ra, subject.dec)
        problems = {name: each.reason for name, each in subject.images.items() if isinstance(each, Problem)}
        if about.mode == "check":
            # Without images there is nothing else to judge by.
            return Details(position, problems, comments=[] if self.explorer.kinds else subject.comments)
        link = link_to(subject.subject_id, self.link)
        labels, similar = _named(subject.labels), self._similar(subject.subject_id, about.tag)
        return Details(position, problems, subject.comments, labels, link, similar)

    def give(self, given: Verdict) -> str:
        subject_id, chance = self.explorer.subject(given.subject).subject_id, None
        if given.mode == "check" and (chance := self.check(given.tag).chance_of(subject_id)) is None:
            raise InputError(f"{subject_id!r} is not in the draw for {given.tag!r}. Load the page again.")
        return self.book.give(subject_id, given.tag, given.verdict, chance)

    def take_back(self, undo: Undo) -> None:
        self.book.take_back(undo.subject, undo.at)

    def found(self, tag: str) -> pd.DataFrame:
        """Those for which yes holds, in a draw or outside one."""
        check = self._check_if_any(tag)
        rows = self.book.on(tag, check.rows() if check else self.book.rows())
        return self.explorer.positions(sorted(rows.index[rows["settled"] == "yes"])).assign(tag=tag)

    def _check_if_any(self, tag: str) -> Check | None:
        return next((each for each in self.checks if normalise(each.settings.sample.tag) == normalise(tag)), None)

    def _drawn(self, tag: str) -> set[str]:
        """To meet one of these high in a ranking, or with its labels, would spoil a check or overrule it."""
        check = self._check_if_any(tag)
        waiting = (set(each.offered()) - set(each.own_answers().index) for each in self.checks if each.is_drawn)
        return set(check.answers().index if check else ()).union(*waiting)

    def _judged(self, tag: str) -> pd.DataFrame:
        """Outside any draw. What a draw showed must not steer which subjects a model learns from."""
        return self.book.on(tag, self.book.rows(drawn=False))

    def _as_ids(self, words: str) -> list[str]:
        """If the words are all subjects' ids."""
        for typed in ([words.strip()], words.replace(",", " ").split()):
            ids = self.book.in_catalogue(pd.DataFrame({"key": [each.lower() for each in typed]}, dtype="str"))
            if len(ids) == len(typed):
                return ids["subject_id"].tolist()
        return []

    @cached_property
    def _with_any_label(self) -> set[str]:
        return {each for tag in self.explorer.tags for each in self.explorer.labelled(tag)}

    def _similar(self, subject_id: str, tag: str) -> list[tuple[str, str]]:
        verdicts = self._judged(tag)["settled"]
        yes, no = (set(verdicts.index[verdicts == word]) for word in SCORES)
        examples = yes.union(self.explorer.labelled(tag)) - no
        nearest = self.explorer.nearest(subject_id, (examples or self._with_any_label) - self._drawn(tag), SIMILAR)
        return [
            (each, tag if examples else ", ".join(_named(self.explorer.subject(each).labels)))
            for each in nearest["subject_id"][nearest["score"] > UNUSABLE]
        ]


def _named(labels: dict[str, float]) -> list[str]:
    return [tag if value == 1 else f"{tag} {value:.0%}" for tag, value in labels.items() if value >= MAJORITY]


def _position(ra: float, dec: float) -> list[str]:
    if isnan(ra) or isnan(dec):
        return []
    hours = Angle(ra, "deg").to_string(unit="hour", sep=":", precision=2, pad=True)
    degrees = Angle(dec, "deg").to_string(sep=":", precision=1, pad=True, alwayssign=True)
    return [f"{hours} {degrees}", f"{ra:.5f} {dec:+.5f}"]
