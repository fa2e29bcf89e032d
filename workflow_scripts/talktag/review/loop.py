"""From a tag's verdicts to a certified sample: how far it has come, and asking for the next step."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyarrow.parquet as pq
from pydantic import Field

from talktag.errors import InputError
from talktag.explore.known import PREDICTIONS, TARGETS
from talktag.files.outputs import SIMULATED, read_json
from talktag.labels.names import normalise
from talktag.model.predictions import slugs
from talktag.review.additions import Additions, editing
from talktag.review.checking import Check
from talktag.review.session import Session, Task
from talktag.samples.draws import goal_of
from talktag.settings.fields import Share
from talktag.settings.sections import Sample, Target

# Of yes, and of no. With fewer, a split or a fold is likely to be left with none.
FEWEST = 5


class SampleWanted(Task):
    goal: Literal["purity", "completeness"]
    level: Share
    check: Annotated[int, Field(ge=1, le=100_000)]


@dataclass(frozen=True)
class Written:
    subjects: int
    status: str
    sentence: str  # none until the draw is answered
    checked: int
    more_checks: int  # that are likely to certify it
    unvetted: int


@dataclass(frozen=True)
class SampleSteps:
    goal: str
    level: float
    check: int
    is_listed: bool  # in the configuration, which then sets its goal
    is_drawn: bool
    waiting: int
    written: Written | None  # None unless its files follow from the verdicts as they are


@dataclass(frozen=True)
class Steps:
    yes: int
    no: int
    labelled: int
    obstacle: str  # to training
    model_given: bool
    is_tagged: bool  # whether the catalogue has this tag's probabilities
    unlearned: int  # verdicts on any target, given or taken back, that the next run will learn
    is_added: bool  # whether the page's file names it
    sample: SampleSteps | None


@dataclass(frozen=True)
class Loop:
    session: Session
    additions: Path
    # Of the configuration itself:
    targets: list[Target]
    samples: list[Sample]
    model_given: bool

    def steps(self, tag: str) -> Steps:
        session, added = self.session, Additions.read(self.additions)
        yes, no = self._counts(tag)
        check = session.check_if_any(tag)
        return Steps(
            yes=yes,
            no=no,
            labelled=len(session.explorer.labelled(tag)),
            obstacle=self._obstacle(tag),
            model_given=self.model_given,
            is_tagged=self._is_tagged(tag),
            unlearned=self._unlearned(),
            is_added=_among(tag, [*added.targets, *added.checks, *(each.tag for each in added.samples)]),
            sample=self._sample_steps(check) if check else None,
        )

    def add_target(self, tag: str) -> None:
        if obstacle := self._obstacle(tag):
            raise InputError(obstacle)
        if not (self.model_given or _among(tag, self.session.targets)):
            with editing(self.additions) as added:
                added["targets"] = [*(each for each in added["targets"] if not _among(each, [tag])), tag]

    def add_sample(self, wanted: SampleWanted) -> None:
        if not self._is_tagged(wanted.tag):
            raise InputError(f"The catalogue is not tagged with {wanted.tag!r} yet. Train first.")
        with editing(self.additions) as added:
            if self._is_listed(wanted.tag):
                added["checks"] = added["checks"] | {normalise(wanted.tag): wanted.check}
                return
            fields = {"tag": wanted.tag, "purity": None, "completeness": None, wanted.goal: wanted.level}
            earlier = next((dict(each) for each in added["samples"] if _among(each.tag, [wanted.tag])), {})
            others = [each for each in added["samples"] if not _among(each.tag, [wanted.tag])]
            added["samples"] = [*others, earlier | fields | {"check": wanted.check}]

    def forget(self, tag: str) -> None:
        """Its verdicts and draws stay."""
        with editing(self.additions) as added:
            if self._is_listed(tag) and _among(tag, added["targets"]):
                raise InputError(f"The configuration lists a sample of {tag!r}. Take that out first.")
            added["checks"] = {each: count for each, count in added["checks"].items() if each != normalise(tag)}
            added["targets"] = [each for each in added["targets"] if not _among(each, [tag])]
            added["samples"] = [each for each in added["samples"] if not _among(each.tag, [tag])]

    def archive(self, tag: str) -> bytes:
        """The sample's files, with its row of the summary and its sentence."""
        check = self.session.check(tag)
        if (summary := check.written()) is None or not summary["sentence"]:
            raise InputError(f"The sample of {tag!r} is not finished. Check its draw, and press “Finish the sample”.")
        check_file = Path(check.settings.check_file)
        lines = [*[f"{SIMULATED}."] * ("simulated" in summary), summary["sentence"], f"Status: {summary['status']}."]
        with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for path in sorted(set(check_file.parent.glob(f"{check.settings.sample.stem}.*")) - {check_file}):
                archive.write(path, path.name)
            archive.writestr("sentence.txt", "\n\n".join(lines) + "\n")
        return buffer.getvalue()

    def _is_listed(self, tag: str) -> bool:
        return _among(tag, [each.tag for each in self.samples])

    def _counts(self, tag: str) -> tuple[int, int]:
        settled = self.session.judged(tag)["settled"]
        return int((settled == "yes").sum()), int((settled == "no").sum())

    def _obstacle(self, tag: str) -> str:
        if self.model_given:
            if _among(tag, self.session.targets):
                return ""
            return (
                f"The data set's given model has no tag {tag!r}. To train one, remove `model` from the configuration."
            )
        for target in self.targets:
            if _among(tag, target.spellings):
                is_merged = not _among(tag, [target.name])
                return f"The configuration learns {tag!r} as part of {target.name!r}." * is_merged
        if _among(tag, self.session.targets) or len(self.session.explorer.labelled(tag)) >= FEWEST:
            return ""
        return f"Training needs {FEWEST} verdicts of yes and {FEWEST} of no." * (min(self._counts(tag)) < FEWEST)

    def _is_tagged(self, tag: str) -> bool:
        with suppress(FileNotFoundError):
            names = list(read_json(self.session.results / TARGETS))
            columns = pq.read_schema(self.session.results / PREDICTIONS).names
            tagged = [name for name, slug in zip(names, slugs(names), strict=True) if f"p_{slug}" in columns]
            return _among(tag, tagged) and _among(tag, self.session.targets)
        return False

    def _unlearned(self) -> int:
        """A run reads the verdicts at its start, and has learned them once the catalogue is tagged."""
        session, targets = self.session, [] if self.model_given else list(map(normalise, self.session.targets))
        given = {(tag, *each) for tag in targets for each in session.scores(tag).items()}
        read, learned = session.results / "work/labels/verdict.parquet", set()
        with suppress(FileNotFoundError):
            targets += [] if self.model_given else map(normalise, read_json(session.results / TARGETS))  # or taken out
            if read.stat().st_mtime <= (session.results / PREDICTIONS).stat().st_mtime:
                rows = session.book.in_catalogue(pd.read_parquet(read))
                learned = set(zip(map(normalise, rows["raw"]), rows["subject_id"], rows["value"], strict=True))
        return len({(tag, subject) for tag, subject, _ in given ^ learned if tag in targets})

    def _sample_steps(self, check: Check) -> SampleSteps:
        sample = check.settings.sample
        waiting = len(set(check.offered()).difference(check.verdicts().index))
        summary = check.written() if self._is_tagged(sample.tag) and (sample.vet or not waiting) else None
        written = None if summary is None else _written(summary, waiting)
        return SampleSteps(
            *goal_of(sample), sample.check, self._is_listed(sample.tag), check.is_drawn, waiting, written
        )


def _written(summary: pd.Series, waiting: int) -> Written:
    checked, needed = int(summary["checked"]), 0 if pd.isna(summary["checks_needed"]) else int(summary["checks_needed"])
    status = summary["status"].replace(f", so set `check: {checked + needed}`", "")  # a button does that
    more = 0 if waiting else needed
    return Written(int(summary["subjects"]), status, summary["sentence"], checked, more, int(summary["unvetted"]))


def _among(tag: str, tags: list[str]) -> bool:
    return normalise(tag) in map(normalise, tags)
