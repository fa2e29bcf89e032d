"""A Panoptes classification export, read as a stream and kept as numbers, since it may hold gigabytes."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csc_array

from talktag.catalogue.table import ExportedSubjects, exported_ids
from talktag.errors import InputError, sample
from talktag.files.columns import MissingColumn
from talktag.files.dates import parse_dates
from talktag.files.ids import tidy_ids
from talktag.files.tables import read_blocks
from talktag.labels.annotations import FREE_TEXT, Vote, comparable, votes_in
from talktag.labels.ballots import RARE, SURELY_EXPECTED, Ballot, Export, Question
from talktag.settings.sections import TargetVotes, VotesFile

REQUIRED = ("annotations", "workflow_id", "workflow_version", "user_name", "created_at")
OPTIONAL = ("subject_ids", "subject_data", "metadata")
ANONYMOUS = "not-logged-in"
# Words are taken for a button's only if this many people gave them. No question has more than so many buttons.
FEWEST_PEOPLE, MOST_ANSWERS = 3, 5000
NEARLY_ALWAYS = 0.95
# What is kept of a classification, besides its votes.
PASS = np.dtype(
    {
        "names": ["subject", "workflow", "name", "person", "at", "early"],
        "formats": ["i4", "i2", "u4", "u8", "M8[us]", "?"],
    }
)


@dataclass
class _Cast:
    """Every vote, as the number of its classification and of its ballot."""

    ballots: list[Ballot]
    row_of: np.ndarray
    ballot_of: np.ndarray

    def times(self, rows: np.ndarray | None = None) -> np.ndarray:
        """How often each ballot was cast, in the classifications that are flagged."""
        cast = self.ballot_of if rows is None else self.ballot_of[rows[self.row_of]]
        return np.bincount(cast, minlength=len(self.ballots))

    def flags(self, numbers: Collection[int]) -> np.ndarray:
        """For each vote, whether it is one of these ballots."""
        return np.isin(np.arange(len(self.ballots)), list(numbers))[self.ballot_of]

    def add(self, ballots: Sequence[Ballot]) -> np.ndarray:
        self.ballots += ballots
        return np.arange(len(self.ballots) - len(ballots), len(self.ballots), dtype=np.int32)


def read_export(file: VotesFile, targets: Sequence[TargetVotes]) -> Export:
    named = {(str(each.task).lower(), comparable(answer)) for each in targets for answer in each.answers}
    passes, cast, subjects, workflows = _read(file, named)
    table, remarks = subjects.with_positions()
    del subjects
    workflow, own, counts, summary = _what_counts(file, passes, workflows)
    if not own.all():
        kept = own[cast.row_of]
        cast.row_of, cast.ballot_of = cast.row_of[kept], cast.ballot_of[kept]
    _name_tools(cast)
    typed = _withhold_typed_words(cast, passes["name"], named, file.buttons)
    shortcuts = _offer_shortcuts(cast, len(passes))

    def by_subject(rows: np.ndarray, columns: np.ndarray, width: int) -> csc_array:
        places = passes["subject"][rows], columns
        return csc_array((np.ones(len(rows), np.int32), places), shape=(len(table), width))

    kept, versions = counts[cast.row_of], list(dict.fromkeys(ballot.version for ballot in cast.ballots))
    rows, ballots = cast.row_of[kept], cast.ballot_of[kept]
    firsts = np.full(len(passes), -1, np.int32)
    firsts[rows] = ballots
    version_of = np.array([versions.index(ballot.version) for ballot in cast.ballots], np.int32)
    voters = by_subject(np.flatnonzero(firsts >= 0), version_of[firsts[firsts >= 0]], len(versions))
    votes = by_subject(rows, ballots, len(cast.ballots))
    shown = (ballot for ballot, times in zip(cast.ballots, cast.times(counts), strict=True) if times)
    if tasks := sorted({each.task for each in shown if each.asks in typed or RARE in (each.answers or ())}):
        remarks.append(
            f"Answers to {sample(tasks, 10)} that may have been typed are not shown. If a task has only buttons, list"
            " it under votes.buttons."
        )
    summary["subjects"] = int((voters.sum(axis=1) > 0).sum())
    given = [ballot for ballot, times in zip(cast.ballots, cast.times(), strict=True) if times]
    return Export(
        file.path,
        {"workflow": workflow},
        table,
        summary,
        remarks,
        cast.ballots,
        votes,
        versions,
        voters,
        given,
        typed,
        shortcuts,
    )


def _read(file: VotesFile, named: set[tuple[str, str]]) -> tuple[np.ndarray, _Cast, ExportedSubjects, list[str]]:
    """A row per classification, their votes, their subjects, and the workflows' ids."""
    path, subjects, workflows = file.path, ExportedSubjects(file.path), dict[str, int]()
    ballots: dict[Ballot, int] = {}
    wordings: dict[Question, set[str]] = defaultdict(set)

    def number(vote: Vote, version: str) -> int:
        answers = vote.answers
        if answers and vote.form in ("words", "typed"):
            if len(known := wordings[vote[:2]]) < MOST_ANSWERS:
                known |= answers
            elif not answers <= known:
                answers = frozenset(
                    each if (vote.task.lower(), comparable(each)) in named else FREE_TEXT for each in answers
                )
        return ballots.setdefault(Ballot(*vote[:3], answers, vote.tools, version), len(ballots))

    @lru_cache(maxsize=20_000)  # most people give the same few sets of answers
    def numbers(annotations: str, version: str) -> array:
        if not isinstance(entries := json.loads(annotations or "[]"), list):
            raise ValueError
        return array("i", [number(vote, version) for vote in votes_in(entries)])

    sizes, ballot_of, passes = array("i"), array("i"), bytearray()
    try:
        for rows in read_blocks(path, {name: (name,) for name in (*REQUIRED, *OPTIONAL)}, OPTIONAL, file.encoding):
            ids = tidy_ids(rows["workflow_id"], path)
            codes = {each: workflows.setdefault(each, len(workflows)) for each in ids.unique()}
            wanted = ids == file.workflow if file.workflow else pd.Series(True, ids.index)
            cells = rows["annotations"].where(wanted, "").tolist()
            versions = rows["workflow_version"].str.strip().str.replace(",", ".").tolist()
            for line, annotations, version in zip(rows.index.tolist(), cells, versions, strict=True):
                try:
                    ballot_of += (own := numbers(annotations, version))
                except (ValueError, TypeError, RecursionError):
                    raise InputError(
                        f"{path}, line {line}: its annotations are no JSON list of tasks. A spreadsheet may have cut"
                        " them short; use the export as it was downloaded."
                    ) from None
                sizes.append(len(own))
            subject = subjects.add(exported_ids(rows[wanted], path), rows.get("subject_data"))
            block = _who_and_when(rows, path)
            block["subject"], block["workflow"] = subject.reindex(rows.index, fill_value=-1), ids.map(codes)
            passes += block.tobytes()
    except MissingColumn as error:
        raise InputError(f"{error} If it is a table of counts and no Panoptes export, give `votes.id`.") from error
    if not workflows:
        raise InputError(f"{path}: holds no classifications.")
    pa.default_memory_pool().release_unused()  # the blocks' text, which Arrow would keep for reuse
    row_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    cast = _Cast(list(ballots), row_of, np.frombuffer(ballot_of, np.int32))
    return np.frombuffer(passes, PASS), cast, subjects, list(workflows)


def _who_and_when(rows: pd.DataFrame, path: Path) -> np.ndarray:
    """Hashes stand for people, and reach no output. A classroom can share one anonymous name, but not its sessions."""
    names, metadata = rows["user_name"].str.strip(), rows.get("metadata", pd.Series("", rows.index, "str"))
    sessions = metadata[names.str.startswith(ANONYMOUS)].str.extract(r'"session"\s*:\s*"([^"]*)')[0]
    # Without a name, nobody can be known to have come twice, nor to be somebody else.
    people = names.mask(names == "", rows.index.to_series().astype("str") + " ")
    passes = np.zeros(len(rows), PASS)
    passes["name"] = pd.util.hash_pandas_object(names, index=False)
    passes["person"] = pd.util.hash_pandas_object(people + sessions.reindex(rows.index).fillna(""), index=False)
    passes["at"] = parse_dates(rows["created_at"], path).to_numpy("datetime64[us]")
    passes["early"] = metadata.str.contains(r'"live_project"\s*:\s*"?false')
    return passes


def _what_counts(
    file: VotesFile, passes: np.ndarray, workflows: list[str]
) -> tuple[str, np.ndarray, np.ndarray, dict[str, int]]:
    """The workflow, its classifications, those of them that count, and how many were left out for each reason."""
    codes, early = passes["workflow"], passes["early"] & (not file.before_launch)
    launched = [workflows[code] for code in np.unique(codes[~early])] or workflows
    workflow = file.workflow or (launched[0] if len(launched) == 1 else "")
    if workflow not in workflows or (not workflow and len(launched) > 1):
        sizes = Counter(dict(zip(workflows, np.bincount(codes).tolist(), strict=True)))
        listed = ", ".join(f"{name} ({rows:,} classifications)" for name, rows in sizes.most_common(20))
        raise InputError(f"votes.workflow: {file.path} holds the workflows {listed}. Name one of them.")
    own = codes == workflows.index(workflow)
    if not len(rows := np.flatnonzero(own & ~early)):
        raise InputError(
            f"{file.path}: all {own.sum():,} classifications of workflow {workflow} are from before the project's"
            " launch. To count them, set votes.before_launch to true."
        )
    subject, person = passes["subject"], passes["person"]
    rows = rows[np.lexsort((passes["at"][rows], person[rows], subject[rows]))]
    counts = np.zeros(len(passes), bool)
    counts[rows] = np.r_[True, (np.diff(subject[rows]) != 0) | (np.diff(person[rows]) != 0)]
    summary = {
        "classifications": len(passes),
        "left out, of other workflows": int((~own).sum()),
        "left out, from before the launch": int((own & early).sum()),
        "left out, as a person's repeats": len(rows) - int(counts.sum()),
        "counted": int(counts.sum()),
    }
    return workflow, own, counts, summary


def _name_tools(cast: _Cast) -> None:
    """A mark with only its tool's number takes the label that others give it: in its version, or else in them all."""
    labels: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for ballot, times in zip(cast.ballots, cast.times(), strict=True):
        for number, label in ballot.tools if times else ():
            labels[ballot.task, number, ballot.version].add(label)
            labels[ballot.task, number, ballot.asks].add(label)

    def named(ballot: Ballot, answer: str) -> str:
        found = labels[ballot.task, answer, ballot.version] or labels[ballot.task, answer, ballot.asks]
        return min(found) if len(found) == 1 else answer

    cast.ballots = [each.reworded(named) if each.form == "things" else each for each in cast.ballots]


def _withhold_typed_words(
    cast: _Cast, name_of: np.ndarray, named: set[tuple[str, str]], buttons: Collection[str]
) -> set[Question]:
    """Replace what a volunteer may have typed, unless a target spells it out. Gives the questions that take text.

    From here on nothing holds those words, so no table or message can repeat them.
    """
    doubtful = {
        number: ballot
        for number, (ballot, times) in enumerate(zip(cast.ballots, cast.times(), strict=True))
        if times and ballot.form in ("words", "typed") and ballot.task.lower() not in map(str.lower, buttons)
    }
    people: dict[Question, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for start in range(0, len(cast.row_of), step := 2**19):
        part = {"ballot": cast.ballot_of[start : start + step], "name": name_of[cast.row_of[start : start + step]]}
        for number, name in pd.DataFrame(part).drop_duplicates().groupby("ballot").head(FEWEST_PEOPLE).to_numpy():
            for answer in (doubtful[number].answers or ()) if number in doubtful else ():
                people[doubtful[number].asks][comparable(answer)].add(name)
    typed = {ballot.asks for ballot in doubtful.values() if ballot.form == "typed"}
    for question, answers in people.items():
        if sum(len(names) == 1 for names in answers.values()) >= max(FEWEST_PEOPLE, len(answers) / 2):
            typed.add(question)

    def shown(ballot: Ballot, answer: str) -> str:
        if (ballot.task.lower(), comparable(answer)) in named:
            return answer
        if ballot.asks in typed:
            return FREE_TEXT
        return answer if len(people[ballot.asks][comparable(answer)]) >= FEWEST_PEOPLE else RARE

    for number, (ballot, times) in enumerate(zip(cast.ballots, cast.times(), strict=True)):
        if number in doubtful or not times:
            cast.ballots[number] = ballot.reworded(shown) if times else ballot._replace(answers=None)
    return typed


def _offer_shortcuts(cast: _Cast, rows: int) -> dict[Question, Question]:
    """Whoever saw a task was offered its shortcut too, and whoever pressed that chose none of the task's answers.

    An export shows a shortcut as a task that is written only where another task was left blank.
    Gives each shortcut's task.
    """
    shortcuts, asked = {}, defaultdict[Question, list[int]](list)
    for number, ballot in enumerate(cast.ballots):
        asked[ballot.asks].append(number)
    possible = (each for each in cast.ballots if each.form == "boxes" or (each.form == "words" and not each.question))
    for shortcut in dict.fromkeys(each.asks for each in possible if each.answers):
        has_it, pressed = np.zeros((2, rows), bool)
        has_it[cast.row_of[cast.flags(asked[shortcut])]] = True
        pressed[cast.row_of[cast.flags([each for each in asked[shortcut] if cast.ballots[each].answers])]] = True
        if not (tasks := _left_blank(cast, shortcut, asked, pressed)):
            continue
        shortcuts[shortcut] = tasks[0]
        blank = [each for task in tasks for each in asked[task] if cast.ballots[each].answers is None]
        instead = np.arange(len(cast.ballots), dtype=np.int32)
        instead[blank] = cast.add([cast.ballots[each]._replace(answers=frozenset()) for each in blank])
        saw = cast.flags(asked[tasks[0]]) & ~has_it[cast.row_of]
        seen, presses = Counter[str](), Counter[str]()
        for each, times, own in zip(cast.ballots, cast.times(), cast.times(pressed), strict=True):
            if each.asks == tasks[0]:
                seen[each.version] += times
                presses[each.version] += own
        # A version in which many would have pressed it, and nobody did, did not have it.
        rate = presses.total() / sum(seen[version] for version in +presses)
        versions = [version for version in seen if presses[version] or seen[version] * rate < SURELY_EXPECTED]
        unpressed = cast.add([Ballot(*shortcut, "boxes", frozenset(), frozenset(), each) for each in versions])
        number_of = dict(zip(versions, unpressed, strict=True))
        added = np.array([number_of.get(each.version, -1) for each in cast.ballots], np.int32)[cast.ballot_of[saw]]
        ballot_of = np.where(pressed[cast.row_of], instead[cast.ballot_of], cast.ballot_of)
        cast.ballot_of = np.concatenate([ballot_of, added[added >= 0]])
        cast.row_of = np.concatenate([cast.row_of, cast.row_of[saw][added >= 0]])
    return shortcuts


def _left_blank(
    cast: _Cast, shortcut: Question, asked: dict[Question, list[int]], pressed: np.ndarray
) -> list[Question]:
    """The questions that this is the shortcut of, if it is one. A combined task, or one with menus, has several."""
    beside, apart, blanks = cast.times(pressed), cast.times(~pressed), {}
    for question, numbers in asked.items():
        blank = [each for each in numbers if not cast.ballots[each].answers]
        share = beside[blank].sum() / pressed.sum()
        signs = share >= NEARLY_ALWAYS, 2 * apart[blank].sum() < apart[numbers].sum()
        # With a question of its own it may be an ordinary task, so it must show both.
        if all(signs) or (any(signs) and shortcut[1] in ("", question[1])):
            blanks[question] = share
    return [question for question, share in blanks.items() if share > 0.5 and share == max(blanks.values())]
