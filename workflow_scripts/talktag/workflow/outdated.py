"""outdated/: what a run is about to replace, and what no longer follows from the inputs and settings after it.

Snakemake deletes a job's outputs before the job starts, so models and samples are copied before the first job does.
"""

import csv
import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from talktag.errors import InputError
from talktag.machine.digests import file_digest
from talktag.machine.disk import atomic
from talktag.machine.installation import HOME
from talktag.model.card import is_as_written
from talktag.model.description import CARD, model_files
from talktag.samples.check_file import untouched
from talktag.workflow import layout
from talktag.workflow.layout import at

# These hold comments, or are of no use to a person. Fitted learners are kept, as they took long to make.
DELETED = ("text", "work", "explore")
# These quote from the comments, so they are kept only for as long as the forum that they were made from is in use.
QUOTING = ("report.html", "topics", "audit", "digest", "digest.html")
# Of each model and each sample, the latest copies that stay. A certified sample and its model always do.
COPIES = 3
# In a folder of outdated/, the names of the files that later copies may displace.
DISPLACEABLE = ".displaceable.json"


def up_to_date(config: Mapping[str, object], triggers: Collection[str]) -> set[Path]:
    """Of everything that this configuration can make, the files that Snakemake would leave as they are."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(config, file, default=str)
        file.flush()
        options = ["--snakefile", str(HOME / "Snakefile"), "--configfile", file.name, "--rerun-triggers", *triggers]
        command = [sys.executable, "-m", "snakemake", "everything", "--summary", *options]
        rows = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    return {Path(row.partition("\t")[0]) for row in rows if row.endswith("\tno update")}


class Results:
    """A data set's folder during one run. `outputs` are the rules' patterns, and `recorded` asks Snakemake."""

    def __init__(self, dataset: str, outputs: Iterable[str], recorded: Callable[[Path], object]) -> None:
        self.dataset, self.recorded = dataset, recorded
        self.root, self.outdated = at(layout.RESULTS, dataset), at(layout.OUTDATED, dataset)
        self.folder = self.outdated / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}"
        named = (each.replace("{dataset}", dataset) for each in outputs)
        named = (each.replace("{recipe}", recipe) for each in named for recipe in ("paper", "tuned", "baseline"))
        # Results that we have no list of may be behind a sample that we cannot see, or one of another data set.
        self._is_inherited = not at(layout.MADE, dataset).exists()
        self.patterns = {Path(each) for each in named if Path(each).is_relative_to(self.root)}

    def made(self) -> set[Path]:
        """What is there of ours. A user's file can match a pattern, so a wildcard alone proves nothing."""
        found = {path for each in self.patterns for path in Path().glob(re.sub(r"\{\w+\}", "*", str(each)))}
        found |= set(filter(Path.is_file, at(layout.WORK, self.dataset).rglob("*")))
        known = self.patterns | set(map(Path, _read_json(at(layout.MADE, self.dataset))))
        return {path for path in found if path in known or path.suffix == ".partial" or self.recorded(path)}

    def before_replacing(self, outputs: Iterable[Path]) -> None:
        doomed, listed = {path for path in outputs if path.is_relative_to(self.root)}, at(layout.MADE, self.dataset)
        if not doomed:
            return
        try:
            self._keep(set(filter(Path.exists, doomed)), "this run replaces")
            if any(path.match(str(at(layout.SAMPLE_SUMMARY, self.dataset, sample="*"))) for path in doomed):
                report = at(layout.REPORT, self.dataset)
                for path in _existing([report, *self.outdated.glob(f"*/{report.name}")]):
                    _empty_galleries(path)
            changed = list(filter(_has_ratings, doomed))
            if (index := at(layout.SUBJECT_LISTS, self.dataset)).with_name(".snakemake_timestamp").exists():
                self._move([index.parent], "Subject lists that have no index")
            if index in doomed:
                lists = _subject_lists(index)
                index.unlink(missing_ok=True)  # first, so that after a kill the job is still due
                for path, as_written in lists.items():
                    path.unlink() if as_written else changed.append(path)
            self._move(changed, "Files that you have written in, and that this run replaces,")
            # Snakemake's own records do not travel with the results.
            _write_json(sorted(map(str, self.made() | doomed)), listed)
        except OSError as error:
            raise InputError(f"{self.outdated}: cannot keep what this run would replace ({error}).") from error

    def clear_away(self, stale: set[Path]) -> None:
        kept = self._keep(stale, "is out of date")
        learners = at(layout.FITTED, self.dataset, recipe="any", learner="any").parents[1]
        moving = []
        for path in sorted({*stale, *self._companions(stale)}):
            if path in kept or (path.relative_to(self.root).parts[0] in DELETED and not path.is_relative_to(learners)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                _remove_if_empty(path.parent)
            else:
                moving.append(path)
        self._move(moving, "Results that no longer follow from the inputs and settings")
        forum = at(layout.COMMENTS, self.dataset)
        read_at = forum.stat().st_mtime_ns if forum.exists() else sys.maxsize if forum in stale else 0
        quoting = [name for each in self.patterns if (name := each.relative_to(self.root)).parts[0] in QUOTING]
        for path in [folder / name for folder in self.outdated.glob("*") for name in quoting]:
            if path.is_file() and path.stat().st_mtime_ns < read_at and not _has_ratings(path):
                path.unlink()
                _remove_if_empty(path.parent)

    def _keep(self, leaving: set[Path], why: str) -> set[Path]:
        """Copy the models and samples that are `leaving`, and a sample whose model is. Returns the files."""
        ours = self.made() | leaving
        models = {each.parent for each in ours if each.match(model_files("*")[0])}
        taggers = [at(each, self.dataset) for each in (layout.CATALOGUE_MODEL, layout.GIVEN_MODEL)]
        files_of = {each: _existing([*model_files(each), each / CARD]) for each in sorted(models.union(taggers))}
        going = [each for each, files in files_of.items() if files and leaving & {each, *files}]
        kept, unpaired = set[Path](), self._is_inherited
        for stem, files in self._samples(ours).items():
            model = _made_with(files, taggers)
            if not leaving.isdisjoint(files) or model in going:
                status = _status(at(layout.SAMPLE_SUMMARY, self.dataset, sample=stem))
                certified = status.startswith("certified")
                # With no status it may be certified, or the user's own.
                for_good = certified or not status
                along = files_of[model] if model and for_good else []
                where, what = self._copy(files, along, for_good), "certified sample" if certified else "sample"
                self._say(f"The {what} {stem} that {why} is kept{', with its model,' * bool(along)} in {where}.")
                kept.update(files)
                if for_good and where == self.folder:
                    unpaired |= not model  # as when a copy of the results has lost its files' times
                    for table in _existing([self.root / "samples/summary.csv"]):
                        if not (where / self._kept_as(table)).exists():
                            _duplicate(table, where / self._kept_as(table), None)
        places: dict[Path, list[Path]] = {}
        for model in (each for each in going if each != taggers[1]):  # the user has the original of a given one
            written_in = (model / CARD).exists() and not is_as_written(model)
            places.setdefault(self._copy(files_of[model], [], unpaired or written_in), []).append(model)
            kept.update(files_of[model])
        for where, folders in places.items():
            self._say(f"Each model that {why} ({self._listed(folders)}) is kept in {where}.")
        self._displace()
        return kept

    def _samples(self, ours: set[Path]) -> dict[str, list[Path]]:
        patterns = [str(each) for each in self.patterns if "{sample}" in str(each)]
        stems = {path.stem for path in ours if path.parent == self.root / "samples" and path.suffix == ".fits"}
        stems |= {path.stem for path in ours if path == at(layout.SAMPLE_SUMMARY, self.dataset, sample=path.stem)}
        stems = {stem for stem in stems if "." not in stem}  # the vetted list and the bins go with their sample
        found = {stem: _existing(each.format(sample=stem) for each in sorted(patterns)) for stem in sorted(stems)}
        return {stem: files for stem, files in found.items() if files}

    def _copy(self, files: Sequence[Path], model: Sequence[Path], for_good: bool) -> Path:
        """Returns the folder that has them, which is an earlier one if a failed run has already copied them."""
        folders = sorted(self.outdated.glob("*"))
        for folder in folders:
            if all(_same(path, folder / self._kept_as(path)) for path in [*files, *model]):
                return folder
        for path in [*model, *files]:
            name = self._kept_as(path)
            twins = (each / name for each in folders if path in model and _same(path, each / name))
            _duplicate(path, self.folder / name, next(twins, None))
        if not for_good:
            listed = self.folder / DISPLACEABLE
            _write_json([*_read_json(listed), *(str(self._kept_as(path)) for path in files)], listed)
        return self.folder

    def _kept_as(self, path: Path) -> Path:
        """What lies under work/ for the jobs' sake goes where a person would look for it."""
        work = at(layout.WORK, self.dataset)
        name = path.relative_to(work if path.is_relative_to(work) else self.root)
        return name.with_suffix(".summary.parquet") if path.is_relative_to(work / "samples") else name

    def _displace(self) -> None:
        later = Counter[str]()
        for listed in sorted(self.outdated.glob(f"*/{DISPLACEABLE}"), reverse=True):
            later.update(names := _read_json(listed))
            old = [name for name in names if later[name] > COPIES]
            if old == names:
                listed.unlink()
            elif old:
                _write_json([name for name in names if name not in old], listed)
            for path in _existing(listed.parent / name for name in old):
                path.unlink()
                _remove_if_empty(path.parent)

    def _companions(self, stale: set[Path]) -> Iterator[Path]:
        """Files that are no rule's output. A check file goes with its sample, unless somebody has written in it."""
        if (index := at(layout.SUBJECT_LISTS, self.dataset)) in stale:
            yield from _subject_lists(index)
        for stem in (path.stem for path in stale if path.suffix == ".fits"):
            check, blank = (
                at(each, self.dataset, sample=stem) for each in (layout.CHECK_FILE, layout.BLANK_CHECK_FILE)
            )
            if blank.exists():
                yield from [blank, check] if untouched(check, blank) else [blank]

    def _move(self, paths: Sequence[Path], what: str) -> None:
        for path in paths:
            (target := self.folder / path.relative_to(self.root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
            _remove_if_empty(path.parent)
        if paths:
            self._say(f"{what} have gone to {self.folder}: {self._listed(paths)}.")

    def _listed(self, paths: Iterable[Path]) -> str:
        """Several of one folder are counted."""
        tops: dict[str, list[Path]] = {}
        for name in sorted(path.relative_to(self.root) for path in paths):
            tops.setdefault(name.parts[0], []).append(name)
        return ", ".join(f"{len(own)} in {top}/" if own[1:] else str(own[0]) for top, own in tops.items())

    def _say(self, message: str) -> None:
        print(f"{self.dataset}: {message}", flush=True)  # now, as the run may be killed


def _made_with(sample: Sequence[Path], models: Iterable[Path]) -> Path | None:
    """The last model that was saved before the sample was."""
    made = max(path.stat().st_mtime_ns for path in sample)
    saved = {path.stat().st_mtime_ns: each for each in models for path in _existing(model_files(each)[:1])}
    return saved.get(max((time for time in saved if time <= made), default=0))


def _status(summary: Path) -> str:
    import pyarrow.parquet as pq

    try:
        return str(pq.read_table(summary, columns=["status"])["status"][0])
    except (OSError, ValueError):  # deleted, or cut short
        return ""


def _subject_lists(index: Path) -> dict[Path, bool]:
    """Whether each is still as it was written."""
    written = dict(_read_json(index))
    return {path: file_digest(path) == written[path.name] for path in _existing(map(index.with_name, written))}


def _empty_galleries(report: Path) -> None:
    """Any subject may be in the next draw, and to see the model's answer for it would spoil the check."""
    note = b'<p class="note">Taken out for a new draw. <code>talktag report</code> shows those not drawn.</p>'
    times, (emptied, found) = report.stat(), re.subn(rb'(?s)<div class="cards">.*?</div>', note, report.read_bytes())
    if found:
        with atomic(report) as stream:
            stream.write(emptied)
        os.utime(report, ns=(times.st_atime_ns, times.st_mtime_ns))  # it still quotes the forum of that time


def _has_ratings(path: Path) -> bool:
    """A sheet that somebody filled in where it lay is their work."""
    if path.name != "rating_sheet.csv" or not path.exists():
        return False
    with path.open(encoding="utf-8", errors="replace", newline="") as lines:
        return any(row.get("rating") != "" for row in csv.DictReader(lines))


def _duplicate(path: Path, target: Path, twin: Path | None) -> None:
    """Many samples come from one model, whose copies then share their space. The original is never linked to."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if twin:
        with suppress(OSError):  # a disk without links
            target.hardlink_to(twin)
    if not _same(path, target):
        with path.open("rb") as original, atomic(target) as copy:
            shutil.copyfileobj(original, copy)


def _existing(paths: Iterable[Path | str]) -> list[Path]:
    return list(filter(Path.is_file, map(Path, paths)))


def _same(path: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(path, other, shallow=False)


def _read_json(path: Path) -> list:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # then nothing is known to be ours, and nothing is deleted
        return []


def _write_json(value: list[str], path: Path) -> None:
    with atomic(path) as stream:
        stream.write(json.dumps(value, indent=0).encode())


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
        _remove_if_empty(folder.parent)
