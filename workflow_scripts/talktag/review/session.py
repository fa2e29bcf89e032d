"""What the page may ask, and the answers. In the mode `check`, none may hint at what a model or anybody thinks."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, Field, StringConstraints

from talktag.errors import InputError, sample
from talktag.explore.explorer import UNUSABLE, Explorer
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise
from talktag.report.rendering import link_to
from talktag.review.checking import Check
from talktag.review.details import Details, blind_details, mentioning, own_columns
from talktag.review.verdicts import VerdictBook
from talktag.samples.draws import goal_of
from talktag.settings.fields import OneOrMore, Tag

Mode = Literal["check", "find", "search", "unusual"]
Time = Annotated[str, Field(pattern=r"^2[01]\d\d-[\d:.T-]{18}Z$")]
SCORES = {"yes": 1.0, "no": 0.0}
SIMILAR = 6
VETTED_AT_ONCE = 300


class Task(BaseModel):
    mode: Mode
    tag: Annotated[Tag, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^\P{Cc}*$")]


class Wanted(Task):
    words: Annotated[str, Field(max_length=2000)] = ""
    like: list[str] = []
    unlike: list[str] = []
    vetting: bool = False  # the rest of the sample, after its draw
    shown: list[str] = []  # those that the page has already
    count: Annotated[int, Field(ge=1, le=200)] = 24


class About(Task):
    subject: str


class Change(Task):
    subject: Annotated[list[str], OneOrMore, Field(min_length=1)]


class Verdict(Change):
    verdict: Literal["yes", "no", "unsure"]
    at: Time | None = None  # when its key was pressed, by the server's clock


class Undo(Change):
    at: Time


@dataclass(frozen=True)
class Overview:
    subjects: int
    simulated: bool
    images: list[str]
    pictures: list[str]  # those images that are plots or photographs, and not of the sky
    tags: list[str]
    targets: list[str]
    samples: list[dict[str, str | float | bool]]
    why_no_search: str | None
    reviewer: str
    file: str


@dataclass
class Session:
    results: Path
    explorer: Explorer
    book: VerdictBook
    checks: list[Check]
    targets: list[str]
    link: str | None

    def overview(self) -> Overview:
        explorer, tags = self.explorer, dict[str, str]()
        for tag in (*self.targets, *self.book.tags(), *explorer.tags):
            tags.setdefault(normalise(tag), tag)
        return Overview(
            subjects=len(explorer.subject_ids),
            simulated=explorer.simulated,
            images=list(explorer.kinds),
            pictures=[name for name, kind in explorer.kinds.items() if kind == "picture"],
            tags=list(tags.values()),
            targets=self.targets,
            samples=[
                {"tag": check.settings.sample.tag, "goal": goal, "level": level, "drawn": check.is_drawn}
                for check in self.checks
                for goal, level in [goal_of(check.settings.sample)]
            ],
            why_no_search=explorer.why_no_search,
            reviewer=self.book.reviewer,
            file=str(self.book.own.absolute()),
        )

    def check(self, tag: str) -> Check:
        if not (check := self.check_if_any(tag)):
            raise InputError(f"{tag!r} has no sample. Draw one under “Train and sample”.")
        return check

    def check_if_any(self, tag: str) -> Check | None:
        return next((each for each in self.checks if normalise(each.settings.sample.tag) == normalise(tag)), None)

    def verdicts(self, task: Task) -> list[list[str]]:
        """The latest first: the subject, one's own verdict, the one that holds among all reviewers, and theirs."""
        if task.mode == "check":
            rows = self.check(task.tag).answers()
        else:
            rows = self.judged(task.tag).drop(list(self._drawn(task.tag)), errors="ignore")
        return rows[["verdict", "settled", "others"]].reset_index().to_numpy().tolist()

    def judged(self, tag: str) -> pd.DataFrame:
        """Outside any draw. What a draw showed must not steer which subjects a model learns from."""
        return self.book.on(tag, drawn=False)

    def scores(self, tag: str) -> dict[str, float]:
        scores = self.judged(tag)["settled"].map(SCORES).dropna()
        return dict(zip(scores.index.tolist(), scores.tolist(), strict=True))

    def unseen(self, wanted: Wanted) -> list[str]:
        if wanted.mode == "check":
            check, shown = self.check(wanted.tag), set(wanted.shown)
            rest = [each for each in check.to_vet() if each not in shown] if wanted.vetting else []
            return [each for each in check.waiting() if each not in shown] or rest[:VETTED_AT_ONCE]
        judged = self.judged(wanted.tag)
        passed = {*wanted.shown, *judged.index[judged["verdict"] != ""].tolist(), *self._drawn(wanted.tag)}
        if wanted.mode == "find":
            exclude = passed.union(self.explorer.labelled(wanted.tag))
            return self.explorer.suggest(self.scores(wanted.tag), wanted.count, wanted.tag, exclude, wait=False)
        count = wanted.count + len(passed)
        if wanted.mode == "unusual":
            ranking = self.explorer.unusual(count)
        elif wanted.like:
            ranking = self.explorer.like(wanted.like, wanted.unlike, count)
        else:
            ranking = self.explorer.search(wanted.words, count)
        return [each for each in ranking["subject_id"].tolist() if each not in passed][: wanted.count]

    def withheld(self, wanted: Wanted) -> list[str]:
        """Those `shown` that have been drawn since."""
        return [] if wanted.mode == "check" else sorted(self._drawn(wanted.tag).intersection(wanted.shown))

    def examples(self, wanted: Wanted) -> list[str]:
        """The subjects whose ids were typed, or none if these are words."""
        whole, parts = wanted.words.strip(), wanted.words.replace(",", " ").split()
        for typed in ([whole], parts):
            ids = self.book.in_catalogue(pd.DataFrame({"key": [each.lower() for each in typed]}, dtype="str"))
            if len(ids) == len(typed):
                if drawn := self._drawn(wanted.tag).intersection(ids["subject_id"]):
                    raise InputError(f"In a sample's draw, and so shown only under Check: {sample(sorted(drawn))}.")
                return list(dict.fromkeys(ids["subject_id"].tolist()))
        unknown = [whole] if _forms(whole) & self._id_forms else pd.Series(parts).drop(ids.index).tolist()
        if self.explorer.why_no_search or all(_forms(each) & self._id_forms for each in unknown):
            advice = self.explorer.why_no_search or "To search for it as a word, put it in quotes."
            raise InputError(f"There is no such subject: {sample(unknown)}. {advice}")
        return []

    def matches(self, wanted: Wanted) -> dict[str, str]:
        """For those `shown` that a search found by a comment of their own, that comment."""
        found = self.explorer.matching_comments(wanted.words)
        return {each: found[each] for each in wanted.shown if each in found}

    def mentions(self, wanted: Wanted) -> list[str]:
        """The judged subjects that have these very words in a comment or in the catalogue."""
        found = set() if wanted.mode == "check" else mentioning(self.results, wanted.words)
        return sorted(found.intersection(self.judged(wanted.tag).index.tolist()))

    def details(self, about: About) -> Details:
        subject = self.explorer.subject(about.subject)
        details = blind_details(subject, self.explorer.kinds)
        if about.mode != "check":
            details.comments, details.link = subject.comments, link_to(subject.subject_id, self.link)
            details.labels, details.similar = _named(subject.labels), self._similar(subject.subject_id, about.tag)
            details.columns = own_columns(self.results, subject.subject_id)
        return details

    def give(self, given: Verdict) -> str:
        check = self.check(given.tag) if given.mode == "check" else None
        subject_ids = self.explorer.positions(given.subject)["subject_id"].tolist()
        chances = {each: check.chance_of(each) if check else None for each in subject_ids}
        return self.book.give(chances, given.tag, given.verdict, given.at)

    def take_back(self, undo: Undo) -> None:
        self.book.take_back(undo.subject, undo.at)

    def found(self, tag: str) -> pd.DataFrame:
        """Those for which yes holds, in a draw or outside one."""
        rows = check.verdicts(drawn=None) if (check := self.check_if_any(tag)) else self.book.on(tag)
        return self.explorer.positions(sorted(rows.index[rows["settled"] == "yes"])).assign(tag=tag)

    def _drawn(self, tag: str) -> set[str]:
        """To meet one of these high in a ranking, or with its labels, would spoil a check or overrule it."""
        check = self.check_if_any(tag)
        waiting = (set(each.offered()) - set(each.answers().index) for each in self.checks if each.is_drawn)
        return set(check.verdicts().index if check else ()).union(*waiting)

    @cached_property
    def _id_forms(self) -> set[str | int]:
        ids = self.explorer.subject_ids
        return {form for each in ids[:: 1 + len(ids) // 5000] for form in _forms(each)}

    @cached_property
    def _with_any_label(self) -> set[str]:
        return {each for tag in self.explorer.tags for each in self.explorer.labelled(tag)}

    def _similar(self, subject_id: str, tag: str) -> list[tuple[str, str]]:
        verdicts = self.judged(tag)["settled"]
        yes, no = (set(verdicts.index[verdicts == word].tolist()) for word in SCORES)
        examples = yes.union(self.explorer.labelled(tag)) - no
        nearest = self.explorer.nearest(subject_id, (examples or self._with_any_label) - self._drawn(tag), SIMILAR)
        return [
            (each, tag if examples else ", ".join(_named(self.explorer.subject(each).labels)))
            for each in nearest["subject_id"][nearest["score"] > UNUSABLE]
        ]


def _named(labels: dict[str, float]) -> list[str]:
    return [tag if value == 1 else f"{tag} {value:.0%}" for tag, value in labels.items() if value >= MAJORITY]


def _forms(text: str) -> set[str | int]:
    """What a catalogue's ids share, and words lack: the letters around their numbers, or the length of a long code."""
    around = re.sub(r"\d+", "#", text.lower())
    return {around, *[len(text)] * bool(re.fullmatch(r"\S{9,}", text))} if around != text.lower() else set()
