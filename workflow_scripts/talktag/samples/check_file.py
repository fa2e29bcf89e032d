"""The file of subjects for a person to check. Once they have changed it, it is theirs, and is never written again."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from talktag.labels.names import recorded_as
from talktag.machine.disk import atomic
from talktag.settings.sections import MakeSample

if TYPE_CHECKING:
    import pandas as pd

    from talktag.files.outputs import Writer

ADVICE = "{} was edited, so it is read and not renewed: move it to your data, and list it under `verdicts`"


def untouched(check: Path, blank: Path) -> bool:
    return check.exists() and blank.exists() and check.read_bytes() == blank.read_bytes()


def edited(settings: MakeSample) -> list[Path]:
    """The check file, if it is not as it was written."""
    path, blank = Path(settings.check_file), Path(settings.blank_check_file)
    return [path] if path.exists() and not untouched(path, blank) else []


def restore(settings: MakeSample) -> None:
    """Snakemake would not miss a deleted check file, since it is no rule's output."""
    path = Path(settings.check_file)
    if path.parent.is_dir() and not path.exists() and Path(settings.blank_check_file).exists():
        shutil.copyfile(settings.blank_check_file, path)


def watched(settings: MakeSample) -> list[Path]:
    """Files that change when a person changes what the sample rests on.

    The job adds to the draws itself, so a note stands for them. It is renewed when they are not as the job left them.
    """
    seen, note = (Path(settings.blank_check_file).with_suffix(suffix) for suffix in (".seen", ".changed"))
    if seen.exists() and seen.read_bytes() != (now := _listed_draws(settings)):
        _keep(seen.read_bytes() + b" then " + now, note)
    return [*map(Path, settings.files()), *edited(settings), note]


def _listed_draws(settings: MakeSample) -> bytes:
    found = sorted(Path(settings.draws).glob(f"{recorded_as(settings.sample.tag)}-*/*.parquet"))
    return ascii([(path.parts[-2:], path.stat().st_size) for path in found]).encode()


def _keep(content: bytes, path: Path) -> None:
    if not path.exists() or path.read_bytes() != content:
        with atomic(path) as stream:
            stream.write(content)


def offer(rows: "pd.DataFrame", settings: MakeSample, write: "Writer") -> list[str]:
    """Advice, if the check file had to stay as it is."""
    write.table(rows, *([] if edited(settings) else [settings.check_file]), settings.blank_check_file)
    _keep(_listed_draws(settings), Path(settings.blank_check_file).with_suffix(".seen"))
    return [ADVICE.format(path) for path in edited(settings)]
