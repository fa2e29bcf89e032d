"""From counted votes, whatever file they came in, to each subject's consensus and to labels."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from talktag.files.ids import keys_of
from talktag.labels.matrix import MAJORITY
from talktag.settings.sections import TargetVotes

NONE_OF_THESE = "(none of these)"
# A subject that everybody is shown, such as a tutorial's, counts as no more than this many typical ones.
HEAVIEST = 4
Z_95 = 1.959964
COLUMNS = ["subject", "task", "question", "answer", "votes", "total", "share", "share_low", "share_high"]


@dataclass(frozen=True)
class Turnout:
    """For each subject, how many people met a question."""

    total: np.ndarray  # answered it
    reached: np.ndarray  # were offered it
    everybody: np.ndarray  # could have come to it, by choosing its branch


@dataclass(frozen=True)
class Tally:
    """The votes on a question."""

    task: str
    question: str
    answers: Sequence[str]
    votes: coo_array  # subjects by answers
    turnout: Turnout


@dataclass(frozen=True)
class Count:
    """The votes on a target."""

    yes: np.ndarray
    turnout: Turnout
    single_choice: Hashable | None  # stands for its question, if a person gives only one answer to that
    answers: frozenset[Hashable]
    doubts: list[str] = field(default_factory=list)


class Counted(Protocol):
    """A classification export or a table of counts, once it is read."""

    subjects: pd.DataFrame  # subject_id; and ra and dec, if the file has them
    summary: dict[str, int]  # what was left out, and what was counted
    remarks: list[str]
    settings: dict[str, str]  # under `votes`, those that were worked out from the file

    def answers(self) -> pd.DataFrame: ...

    def tallies(self) -> Iterator[Tally]: ...

    def count(self, tag: str, wanted: TargetVotes) -> Count: ...

    def proposals(self) -> Iterator[tuple[str, TargetVotes, int]]:
        """Each answer that could be a target, with its votes."""


def consensus(counted: Counted) -> pd.DataFrame:
    """A row per subject and question that anybody answered."""
    leading = [_leading(tally) for tally in counted.tallies()] or [pd.DataFrame(columns=[*COLUMNS, "tied", "reached"])]
    table = pd.concat(leading, ignore_index=True).sort_values("subject", kind="stable", ignore_index=True)
    subjects = counted.subjects.iloc[table.pop("subject").to_numpy(int)].reset_index(drop=True)
    return pd.concat([subjects[["subject_id"]], table, subjects.drop(columns="subject_id")], axis="columns")


def _leading(tally: Tally) -> pd.DataFrame:
    subjects = np.flatnonzero(tally.turnout.total)
    rows, columns, counts = tally.votes.row, tally.votes.col, tally.votes.data
    votes, answer = np.zeros(len(tally.turnout.total), int), np.full(len(tally.turnout.total), len(tally.answers))
    np.maximum.at(votes, rows, counts)
    leads = (counts == votes[rows]) & (counts > 0)
    np.minimum.at(answer, rows[leads], columns[leads])
    total = tally.turnout.total[subjects]
    # In a table whose every count is 0, all who were asked chose none of its answers.
    votes = np.where(votes[subjects] > 0, votes[subjects], total)
    names = pd.array([*tally.answers, NONE_OF_THESE], dtype="str").take(answer[subjects])
    shares = np.round([votes / total, *wilson_interval(votes, total)], 4)
    columns = (subjects, tally.task, tally.question, names, votes, total, *shares)
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))).assign(
        tied=np.bincount(rows[leads], minlength=len(answer))[subjects] > 1,
        reached=np.round(tally.turnout.reached[subjects] / tally.turnout.everybody[subjects], 4),
    )


def wilson_interval(votes: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle = (votes + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * np.sqrt(votes * (1 - votes / total) + Z_95**2 / 4) / (total + Z_95**2)
    return middle - half, middle + half


def shares(count: Count, branch: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's label, and the number of people behind it, which is 0 where nothing is known.

    Where most people took another branch, the share is of them all, and so is less than a majority.
    """
    elsewhere = branch & (count.turnout.reached < MAJORITY * count.turnout.everybody)
    people = np.where(elsewhere, count.turnout.everybody, count.turnout.total)
    return count.yes / np.maximum(people, 1), people


def labels(ids: pd.Series, tag: str, count: Count, branch: bool) -> pd.DataFrame:
    """A subject's weight goes with its people, and a tag's typical subject counts as much as any other label."""
    values, people = shares(count, branch)
    rows = pd.DataFrame({"subject_id": ids, "key": keys_of(ids), "raw": tag, "value": values, "weight": people})
    rows = rows[people > 0]
    return rows.assign(weight=(rows["weight"] / rows["weight"].median()).clip(upper=HEAVIEST))


def exclusive_groups(counts: Mapping[str, Count], stated: Sequence[Sequence[str]]) -> list[list[str]]:
    """Targets that are different answers to one single-choice question, after those that the user says are."""
    groups: list[list[str]] = []
    found = [tag for tag in counts if counts[tag].single_choice and not any(tag in group for group in stated)]
    # A target that joins several answers must not keep those answers' own targets apart.
    for tag in sorted(found, key=lambda tag: len(counts[tag].answers)):
        own = counts[tag]
        for group in groups:
            others = [counts[each] for each in group]
            if all(each.single_choice == own.single_choice and not each.answers & own.answers for each in others):
                group.append(tag)
                break
        else:
            groups.append([tag])
    return [*map(list, stated), *([tag for tag in counts if tag in group] for group in groups if len(group) > 1)]
