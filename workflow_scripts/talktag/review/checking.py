"""A sample's random draw, and what the verdicts on it show so far."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.files.outputs import read_json
from talktag.labels.names import normalise
from talktag.review.verdicts import VerdictBook, read_files
from talktag.samples import check_file
from talktag.samples.making import make_sample, read_probabilities
from talktag.settings.sections import MakeSample


@dataclass(frozen=True)
class Interval:
    subjects: int
    purity: tuple[float, float, float]  # the lower end, the estimate and the upper end
    completeness: tuple[float, float, float] | None
    status: str  # none before the draw is answered, as that would invite stopping on a run of luck


@dataclass
class Check:
    settings: MakeSample
    book: VerdictBook
    predictions: Path
    targets: Path
    # A run may replace the draw while the page shows it. The earlier one stays on record, so its chances hold.
    _chances: dict[str, float] = field(default_factory=dict)

    @property
    def is_drawn(self) -> bool:
        return Path(self.settings.blank_check_file).exists()

    def answers(self) -> pd.DataFrame:
        rows = self.rows()
        return self.book.on(self.settings.sample.tag, rows[rows["chance"].notna()])

    def own_answers(self) -> pd.DataFrame:
        """A reviewer with a name answers the draw without seeing what others said."""
        rows = self.answers()
        return rows[rows["who"] == self.book.reviewer.casefold()] if self.book.reviewer else rows

    def offered(self) -> list[str]:
        """In the random order of the check file."""
        rows = self.book.in_catalogue(self._check_file())
        self._chances.update(zip(rows["subject_id"], rows["chance"], strict=True))
        return rows["subject_id"].tolist()

    def waiting(self) -> list[str]:
        offered, answered = self.offered(), set(self.own_answers().index)
        if len(offered) < len(self._check_file()):  # to pass over those would bias the sample
            raise InputError("The draw has subjects that the index lacks. Run the target `explore`, and start again.")
        return [each for each in offered if each not in answered]

    def chance_of(self, subject_id: str) -> float | None:
        if subject_id not in self._chances:
            self.offered()
            answers = self.answers()
            self._chances.update(zip(answers.index, answers["chance"], strict=True))
        return self._chances.get(subject_id)

    def interval(self) -> Interval | None:
        if not (self.predictions.exists() and self.targets.exists()):  # a run is making them
            return None
        sample = self.settings.sample
        catalogue = read_probabilities(self.predictions, list(read_json(self.targets)), sample.tag)
        made = make_sample(catalogue, self.rows(), sample, Path(self.settings.draws), read_only=True)
        if (cut := made.so_far) is None:
            return None
        purity, completeness = (
            (float(cut[f"{name}_low"]), float(cut[name]), float(cut[f"{name}_high"]))
            for name in ("purity", "completeness")
        )
        status = "" if self.waiting() else made.summary["status"][0]
        return Interval(int(cut["subjects"]), purity, completeness if pd.notna(completeness[1]) else None, status)

    def _check_file(self) -> pd.DataFrame:
        rows = read_files([Path(self.settings.blank_check_file)], "utf-8")
        return rows[rows["cleaned"] == normalise(self.settings.sample.tag)]

    def rows(self) -> pd.DataFrame:
        return self.book.rows(first=check_file.edited(self.settings))
