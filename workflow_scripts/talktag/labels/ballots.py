"""Counting an export's votes: for every question, or for the answers that a target names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csc_array

from talktag.errors import InputError, did_you_mean, sample
from talktag.labels.annotations import FREE_TEXT, Form, comparable
from talktag.labels.consensus import NONE_OF_THESE, Count, Tally, Turnout
from talktag.settings.sections import TargetVotes

RARE = "(rare answer)"
# If a version would be expected to give an answer this often and never does, it did not offer it.
SURELY_EXPECTED = 10
LARGE_SHARE = 0.2
# A question stays single-choice though a few people went back and answered it again.
SECOND_THOUGHTS = 0.01
ONE_ANSWER: tuple[Form, ...] = ("words", "typed", "button", "menu")

Question = tuple[str, str]  # its task's key, and its words


class Ballot(NamedTuple):
    """One way to vote on a question: a `Vote`, in a version of the workflow."""

    task: str
    question: str
    form: Form
    answers: frozenset[str] | None
    tools: frozenset[tuple[str, str]]
    version: str

    @property
    def asks(self) -> Question:
        return self.task, self.question

    def reworded(self, wording: Callable[["Ballot", str], str]) -> "Ballot":
        return self._replace(answers=frozenset(wording(self, each) for each in self.answers)) if self.answers else self


@dataclass
class Export:
    path: Path
    settings: dict[str, str]
    subjects: pd.DataFrame
    summary: dict[str, int]
    remarks: list[str]
    ballots: list[Ballot]
    votes: csc_array  # subjects by ballots
    versions: list[str]
    voters: csc_array  # subjects by versions
    given: list[Ballot]  # also in classifications that do not count
    typed: set[Question]
    shortcuts: dict[Question, Question]  # each one's main task

    @cached_property
    def _times(self) -> list[int]:
        return self.votes.sum(axis=0).tolist()

    @cached_property
    def _questions(self) -> dict[Question, dict[int, Ballot]]:
        """The ballots that were cast on each, by their number. Case makes no other question."""
        questions, spelt = defaultdict[Question, dict[int, Ballot]](dict), dict[Question, Question]()
        for number, ballot in enumerate(self.ballots):
            if self._times[number]:
                questions[spelt.setdefault((ballot.task, comparable(ballot.question)), ballot.asks)][number] = ballot
        return dict(sorted(questions.items()))

    def _choosing(self, asked: dict[int, Ballot]) -> dict[str, list[int]]:
        """The ballots that chose each answer, under its first spelling, in alphabetical order."""
        chose, spelt = defaultdict[str, set[int]](set), dict[str, str]()
        for number, ballot in asked.items():
            for answer in () if ballot.answers is None else sorted(ballot.answers) or [NONE_OF_THESE]:
                chose[spelt.setdefault(comparable(answer), answer)].add(number)
        return {answer: sorted(chose[answer]) for answer in sorted(chose, key=lambda each: (each[0] == "(", each))}

    def _people(self, ballots: Iterable[int]) -> np.ndarray:
        return self.votes[:, list(ballots)].sum(axis=1)

    def _turnout(self, asked: dict[int, Ballot]) -> Turnout:
        versions = [self.versions.index(version) for version in {ballot.version for ballot in asked.values()}]
        total = self._people(number for number, ballot in asked.items() if ballot.answers is not None)
        return Turnout(total, self._people(asked), self.voters[:, versions].sum(axis=1))

    def answers(self) -> pd.DataFrame:
        """Every task and answer, with how many chose it of those who were asked, and in which versions."""
        rows = []
        for question, asked in self._questions.items():
            total = sum(self._times[number] for number, ballot in asked.items() if ballot.answers is not None)
            for answer, numbers in self._choosing(asked).items():
                versions = " ".join(_in_order({asked[each].version for each in numbers}))
                rows.append((*question, answer, sum(self._times[each] for each in numbers), total, versions))
        table = pd.DataFrame(rows, columns=["task", "question", "answer", "votes", "asked", "versions"])
        return table.sort_values(["task", "question", "votes", "answer"], ascending=[True, True, False, True])

    def tallies(self) -> Iterator[Tally]:
        for question, asked in self._questions.items():
            if question not in self.typed and (chose := self._choosing(asked)):
                places = [(number, column) for column, numbers in enumerate(chose.values()) for number in numbers]
                ones = np.ones(len(places), np.int32)
                answers = csc_array((ones, np.transpose(places)), shape=(len(self.ballots), len(chose)))
                yield Tally(*question, list(chose), coo_array(self.votes @ answers), self._turnout(asked))

    def proposals(self) -> Iterator[tuple[str, TargetVotes, int]]:
        questions = Counter(task for task, _ in self._questions)
        for task, question, answer, votes in self.answers()[["task", "question", "answer", "votes"]].to_numpy():
            if answer not in (FREE_TEXT, RARE, NONE_OF_THESE):
                words = [question] if questions[task] > 1 and question else []
                yield answer, TargetVotes(task=task, answers=[answer], question=words), votes

    def count(self, tag: str, wanted: TargetVotes) -> Count:
        """Per subject, how many of those who answered the question chose any of the answers."""
        where, named = f"{self.path}, for the target {tag!r}", frozenset(map(comparable, wanted.answers))
        asked = self._asked(where, wanted)
        questions = frozenset(ballot.asks for ballot in asked.values())
        # Menus side by side often have the same options, and may be agreed on by all.
        tasks = {ballot.task for ballot in asked.values() if ballot.form == "menu"}
        own = (ballot for ballot in self.given if ballot.asks in questions or ballot.task in tasks)
        seen = sorted({answer for ballot in own for answer in ballot.answers or ()})
        for answer in wanted.answers:
            if comparable(answer) not in map(comparable, seen):
                raise InputError(
                    f"{where}: nobody gave the answer {answer!r} to task {wanted.task}.{did_you_mean(answer, seen)} Its"
                    f" answers are {sample(seen, 30)}."
                )
        agreeing = [number for number, each in asked.items() if named & set(map(comparable, each.answers or ()))]
        if ((turnout := self._turnout(asked)).reached > turnout.everybody).any():
            raise InputError(f"{where}: the same people answered {sample(words for _, words in questions)}. Keep one.")
        # A shortcut is one more answer to its task.
        main = frozenset(self.shortcuts.get(question, question) for question in questions)
        is_single = self._is_single(main, ONE_ANSWER) and self._is_single(questions, (*ONE_ANSWER, "boxes"))
        answers = frozenset((str(wanted.task).lower(), answer) for answer in named)
        doubts = [] if wanted.versions else self._doubts(where, asked, agreeing)
        return Count(self._people(agreeing), turnout, main if is_single else None, answers, doubts)

    def _is_single(self, questions: frozenset[Question], forms: tuple[Form, ...]) -> bool:
        cast = [each for each in zip(self.ballots, self._times, strict=True) if each[0].asks in questions]
        cast = [(ballot, times) for ballot, times in cast if ballot.answers]
        several = sum(times for ballot, times in cast if ballot.form not in forms or len(ballot.answers or ()) > 1)
        return several <= SECOND_THOUGHTS * sum(times for _, times in cast)

    def _asked(self, where: str, wanted: TargetVotes) -> dict[int, Ballot]:
        """The ballots of the one question that is meant."""
        task = str(wanted.task).lower()
        cast = {
            number: ballot
            for (key, _), asked in self._questions.items()
            if key.lower() == task
            for number, ballot in asked.items()
        }
        if not cast:
            if any(ballot.task.lower() == task for ballot in self.given):
                raise InputError(
                    f"{where}: task {wanted.task} has only votes that are left out, such as those from before the"
                    " launch. Remove the target, or set votes.before_launch to true."
                )
            tasks = sorted({key for key, _ in self._questions}, key=lambda key: ("." in key, key))
            raise InputError(f"{where}: has no task {wanted.task!r}. Its tasks are {sample(tasks, 30)}.")
        versions = {ballot.version for ballot in self.given if ballot.task.lower() == task}
        if unknown := set(wanted.versions) - versions:
            raise InputError(
                f"{where}: task {wanted.task} is in no version {sample(unknown)}. It is in"
                f" {sample(_in_order(versions), 30)}."
            )
        cast = {number: ballot for number, ballot in cast.items() if ballot.version in (wanted.versions or versions)}
        if not cast:
            raise InputError(f"{where}: its `versions` are from before the launch. Set votes.before_launch to true.")
        meant = _meant(where, wanted, list(cast.values()))
        return {number: ballot for number, ballot in cast.items() if ballot.question in meant}

    def _doubts(self, where: str, asked: dict[int, Ballot], agreeing: list[int]) -> list[str]:
        """Where an answer was reworded, or not yet there, every vote counts as a no. An export shows only the signs."""
        if not (offering := {asked[number].version for number in agreeing}):
            return []
        answers = {number: each.answers for number, each in asked.items() if each.answers is not None}

        def votes(versions: set[str]) -> int:
            return sum(self._times[number] for number in answers if asked[number].version in versions)

        usual = {answer for number, own in answers.items() if asked[number].version in offering for answer in own}
        reworded = {asked[number].version for number, own in answers.items() if own - usual}
        expected = votes(reworded) * sum(self._times[number] for number in agreeing) / votes(offering)
        doubt = (
            f"{where}: its answers never occur in versions {sample(_in_order(reworded), 10)}, which have "
            f"{sample(sorted(set().union(*answers.values()) - usual), 10)} instead. "
            "Add any other wording to `answers`, or list the `versions` to count."
        )
        if expected >= SURELY_EXPECTED and votes(reworded) >= LARGE_SHARE * votes(set(self.versions)):
            raise InputError(doubt)
        return [doubt] if expected >= 1 else []


def _meant(where: str, wanted: TargetVotes, cast: list[Ballot]) -> set[str]:
    """The wordings of the question that a target means, among those under its task's key."""
    questions, meant = sorted({ballot.question for ballot in cast}), set[str]()
    has_menus = any(ballot.form == "menu" for ballot in cast)
    for words in wanted.question or [""]:
        found = [each for each in questions if comparable(words) in comparable(each)]
        found = [each for each in found if words and comparable(each) == comparable(words)] or found
        if not found:
            raise InputError(f"{where}: task {wanted.task} never asks {words!r}. It asks {sample(questions, 10)}.")
        if has_menus and not words:
            named = set(map(comparable, wanted.answers))
            found = sorted({each.question for each in cast if named & set(map(comparable, each.answers or ()))})
            found = found or questions
        if len(set(map(comparable, found))) > 1 and (words or has_menus or not wanted.versions):
            raise InputError(
                f"{where}: task {wanted.task} holds different questions in different"
                f" {'menus or ' * has_menus}versions: {sample(found, 10)}. Under the target's `votes`, give the one"
                " that you mean as `question`, or a list of its wordings."
            )
        meant.update(found)
    return meant


def _in_order(versions: Iterable[str]) -> list[str]:
    """A version is two whole numbers: 306.8 is older than 306.76."""
    return sorted(versions, key=lambda version: [part.zfill(9) for part in version.split(".")])
