"""A sample's random draw, what the verdicts on it show so far, and the rest of the sample for those who vet it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.files.outputs import read_json
from talktag.labels.names import normalise
from talktag.review.verdicts import VerdictBook, read_file
from talktag.samples import check_file
from talktag.samples.draws import NOT_DRAWN
from talktag.samples.making import DIGEST, Made, make_sample, read_probabilities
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
    catalogue: Path | None  # the user's own file
    columns: Path  # what a run last read of it
    summary: Path  # as the last run wrote it
    # A run may replace the draw while the page shows it. The earlier one stays on record, so its chances hold.
    _chances: dict[str, float] = field(default_factory=dict)

    @property
    def is_drawn(self) -> bool:
        return Path(self.settings.blank_check_file).exists()

    def verdicts(self, drawn: bool | None = True) -> pd.DataFrame:
        return self.book.on(self.settings.sample.tag, drawn, check_file.edited(self.settings))

    def answers(self) -> pd.DataFrame:
        """A reviewer with a name answers the draw without seeing what others said."""
        rows = self.verdicts()
        return rows.assign(others="", settled=rows["verdict"])[rows["verdict"] != ""] if self.book.reviewer else rows

    def offered(self) -> list[str]:
        """In the random order of the check file."""
        rows = self.book.in_catalogue(self._check_file())
        # One who takes a verdict back after the check file was renewed must be able to give another.
        for known in (self.verdicts(), rows.set_index("subject_id")):
            self._chances.update(zip(known.index.tolist(), known["chance"].tolist(), strict=True))
        return rows["subject_id"].tolist()

    def waiting(self) -> list[str]:
        """For this reviewer, who may also answer what colleagues did before the check file was last written."""
        offered, earlier, answered = self.offered(), self.verdicts()[::-1], set(self.answers().index)
        if len(offered) < len(self._check_file()):  # to pass over those would bias the sample
            raise InputError("The draw has subjects that the index lacks. Run the target `explore`.")
        asked = dict.fromkeys([*offered, *earlier.index[earlier["chance"] != NOT_DRAWN]])
        return [each for each in asked if each not in answered]

    def to_vet(self) -> list[str]:
        rest = made.to_vet if (made := self.made()) else []
        self._chances = dict.fromkeys(rest, NOT_DRAWN) | self._chances
        return rest

    def chance_of(self, subject_id: str) -> float:
        if subject_id not in self._chances:
            self.offered()
        if subject_id not in self._chances and subject_id not in self.to_vet():
            raise InputError(f"{subject_id!r} is not in the draw for {self.settings.sample.tag!r}.")
        return self._chances[subject_id]

    def made(self) -> Made | None:
        """What a run would make of the verdicts now, if it kept the model. Nothing is recorded."""
        if not (self.predictions.exists() and self.targets.exists()):  # a run is making them
            return None
        sample, rows = self.settings.sample, self.book.rows(first=check_file.edited(self.settings))
        catalogue = read_probabilities(self.predictions, list(read_json(self.targets)), sample.tag)
        return make_sample(catalogue, rows, sample, Path(self.settings.draws), read_only=True)

    def interval(self) -> Interval | None:
        if (made := self.made()) is None or (cut := made.so_far) is None:
            return None
        purity, completeness = (
            (float(cut[f"{name}_low"]), float(cut[name]), float(cut[f"{name}_high"]))
            for name in ("purity", "completeness")
        )
        status = "" if self.waiting() else made.summary["status"][0]
        return Interval(int(cut["subjects"]), purity, completeness if pd.notna(completeness[1]) else None, status)

    def written(self) -> pd.Series | None:
        """The summary of the sample's files, unless verdicts, a model, settings or the catalogue have outdated them."""
        if not (self.summary.exists() and (made := self.made())):
            return None
        with suppress(FileNotFoundError):
            if self.catalogue and self.catalogue.stat().st_ctime > self.columns.stat().st_mtime:
                return None
        stored = pd.read_parquet(self.summary).iloc[0]
        return stored if stored.get(DIGEST) == made.digest else None

    def _check_file(self) -> pd.DataFrame:
        rows = read_file(Path(self.settings.blank_check_file), "utf-8")
        return rows[rows["cleaned"] == normalise(self.settings.sample.tag)]
