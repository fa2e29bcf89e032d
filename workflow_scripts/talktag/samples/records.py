"""The record of every draw, and matching people's verdicts to it.

A verdicts file has the chances of the drawn subjects only. Honest bounds also need those of the subjects that were not
drawn, which the catalogue stops showing once the model is retrained.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.files.errors import InputError
from talktag.files.outputs import Writer, read_json
from talktag.samples.draws import TOLERANCE, Answers, answered_chances

# Covers the names and columns of the files, and how `random_numbers` are made.
FORMAT = 1


def _check_format(path: Path) -> None:
    """A folder that does not say is of format 1."""
    try:
        stated = read_json(path)["format"] if path.exists() else 1
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged. Restore it from a copy.") from error
    if stated != FORMAT:
        raise InputError(f"{path}: these draws are of format {stated}, and this talktag reads {FORMAT}. Upgrade it.")


class Draws:
    """A folder with a file per draw, which only grows. Subjects go by their random number."""

    def __init__(self, folder: Path, random: np.ndarray, read_only: bool = False) -> None:
        self.folder, self.random, self.read_only = folder, random, read_only
        self.format_file = folder.with_name("format.json")
        _check_format(self.format_file)
        self.draws = [self._read(path) for path in sorted(folder.glob("*.parquet"))]

    def _read(self, path: Path) -> np.ndarray:
        try:
            chances = pd.read_parquet(path).groupby("random")["chance"].first()
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{path}: is not a readable record of a draw. Restore it from a copy.") from error
        return chances.reindex(self.random, fill_value=0).to_numpy(float)

    def add(self, draw: np.ndarray) -> None:
        if any(np.allclose(draw, each, TOLERANCE, 0) for each in self.draws):
            return
        if not self.read_only:
            number = 1 + max((int(path.stem) for path in self.folder.glob("[0-9][0-9][0-9][0-9].parquet")), default=0)
            Writer().json({"format": FORMAT}, self.format_file)
            Writer().table(pd.DataFrame({"random": self.random, "chance": draw}), self.folder / f"{number:04}.parquet")
        self.draws.append(draw)

    def explain(self, answers: Answers) -> np.ndarray:
        return np.any(
            [np.zeros(len(answers.places), bool), *(answers.belong_to(each, self.random) for each in self.draws)],
            axis=0,
        )


@dataclass(frozen=True)
class Matched:
    chances: np.ndarray  # of every subject, to be checked
    unrecorded: int  # verdicts from no known draw


def answers_of(rows: pd.DataFrame) -> Answers:
    return Answers(*(rows[name].to_numpy() for name in ("place", "chance", "rounding")))


def match_draws(rows: pd.DataFrame, draws: Draws, priority: np.ndarray) -> Matched:
    """`rows` are settled verdicts, each with its subject's `place`."""
    for _, own in rows[~draws.explain(answers_of(rows))].groupby("file"):
        # A lost record can be made again as long as the probabilities are the same.
        uncertain = own[own["chance"].between(0, 1, "neither")]
        scale = (uncertain["chance"] / priority[uncertain["place"]]).median() if len(uncertain) else np.inf
        if answers_of(own).belong_to(again := np.minimum(1, scale * priority), draws.random).all():
            draws.add(again)
    known = draws.explain(answers_of(rows))
    chances = answered_chances(draws.draws, draws.random, answers_of(rows[known]))
    if not known.all():
        chances = np.maximum(chances, _least_chances(rows[~known], len(priority), draws.folder))
    # Where everybody had the same chance, a record would add nothing.
    return Matched(chances, int((~known).sum()) if rows["chance"][~known].nunique() > 1 else 0)


def _least_chances(rows: pd.DataFrame, subjects: int, folder: Path) -> np.ndarray:
    """Without a record, a subject that was not drawn is taken to have had the lowest chance of any that was."""
    for row in rows[rows["chance"] == 0].itertuples():
        raise InputError(
            f"{row.file}, line {row.line}: the chance is 0, and {folder} has no record of this draw. "
            "Restore that folder, or the chances with all their digits."
        )
    chances = np.full(subjects, rows["chance"].min())
    chances[rows["place"]] = rows["chance"]
    return chances * min(1, (1 / rows["chance"]).sum() / subjects)
