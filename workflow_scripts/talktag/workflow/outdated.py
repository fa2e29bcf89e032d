"""After a successful run, clearing away the results that no longer follow from the inputs and settings."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from talktag.files.home import HOME
from talktag.samples.check_file import untouched
from talktag.workflow import layout
from talktag.workflow.layout import at

# These hold comments, or are of no use to a person. Fitted learners are kept, as they took long to make.
DELETED = ("text", "work", "explore")
# These quote from the comments, so they are kept only for as long as the forum that they were made from is in use.
QUOTING = ("report.html", "topics", "audit")


def made_by_us(dataset: str, outputs: Iterable[str]) -> set[Path]:
    """What is there of the rules' outputs, and all under work/. A user's own files are none of our business."""
    results = at(layout.RESULTS, dataset)
    patterns = (re.sub(r"\{\w+\}", "*", each.replace("{dataset}", dataset)) for each in outputs)
    found = {path for pattern in patterns if Path(pattern).is_relative_to(results) for path in Path().glob(pattern)}
    found |= set(filter(Path.is_file, at(layout.WORK, dataset).rglob("*")))
    # Beside the samples, a table without its FITS twin is a check file, or somebody's copy of one.
    tables = at(layout.CHECK_FILE, dataset, sample="any").parent.glob("*.csv")
    checks = {path for path in tables if path.stem != "summary" and not path.with_suffix(".fits").exists()}
    return found - checks - set(Path().glob(str(at(layout.BLANK_CHECK_FILE, dataset, sample="*"))))


def _blank_check_files(dataset: str, stale: Collection[Path]) -> Iterator[Path]:
    """They go with their sample, unless somebody has written in them."""
    for stem in (path.stem for path in stale if path.suffix == ".fits"):
        check, blank = (at(each, dataset, sample=stem) for each in (layout.CHECK_FILE, layout.BLANK_CHECK_FILE))
        if blank.exists():
            yield from [blank, check] if untouched(check, blank) else [blank]


def up_to_date(config: Mapping[str, object], triggers: Collection[str]) -> set[Path]:
    """Of everything that this configuration can make, the files that Snakemake would leave as they are."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(config, file, default=str)
        file.flush()
        options = ["--snakefile", str(HOME / "Snakefile"), "--configfile", file.name, "--rerun-triggers", *triggers]
        command = [sys.executable, "-m", "snakemake", "everything", "--summary", *options]
        rows = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    return {Path(row.partition("\t")[0]) for row in rows if row.endswith("\tno update")}


def clear_away(dataset: str, stale: Collection[Path]) -> None:
    results, outdated = at(layout.RESULTS, dataset), at(layout.OUTDATED, dataset)
    folder = outdated / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}"
    learners = at(layout.FITTED, dataset, recipe="any", learner="any").parents[1]
    for path in [*stale, *_blank_check_files(dataset, stale)]:
        if path.relative_to(results).parts[0] in DELETED and not path.is_relative_to(learners):
            path.unlink()
        else:
            (target := folder / path.relative_to(results)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
        _remove_if_empty(path.parent)
    forum = at(layout.COMMENTS, dataset)
    read_at = forum.stat().st_mtime_ns if forum.exists() else sys.maxsize if forum in stale else 0
    for path in [path for name in QUOTING for each in outdated.glob(f"*/{name}") for path in (each, *each.rglob("*"))]:
        if path.is_file() and path.stat().st_mtime_ns < read_at and not _has_ratings(path):
            path.unlink()
            _remove_if_empty(path.parent)
    if folder.exists():
        print(f"Results that no longer follow from the inputs and settings have gone to {folder}.")


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
        _remove_if_empty(folder.parent)


def _has_ratings(path: Path) -> bool:
    """A sheet that somebody filled in where it lay is their work."""
    if path.name != "rating_sheet.csv":
        return False
    with path.open(encoding="utf-8", errors="replace", newline="") as lines:
        return any(row.get("rating") != "" for row in csv.DictReader(lines))
