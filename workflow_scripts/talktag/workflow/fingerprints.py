"""Digests of what Snakemake does not watch: library code, and files changed behind its back."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

SCRIPTS = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (talktag[\w.]*|snakemake_job) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _own_files(file: Path) -> tuple[Path, ...]:
    """The library files that `file` imports, at its top or inside a function, and its templates."""
    found = sorted(file.with_name("templates").glob("*"))
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")) if file.suffix == ".py" else ():
        base = SCRIPTS.joinpath(*module.split("."))
        found += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return tuple(path for path in found if path.is_file())


@cache
def code_digest(*roots: str) -> str:
    """Of the given files under the scripts folder, and of all the library code that they use."""
    files, waiting = set(), [SCRIPTS / root for root in roots]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _own_files(file)
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def stamp(paths: Iterable[Path | str]) -> str:
    """Changes when a file does, even if it is replaced by an older one or its time is set back."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (pathlib triples the cost, for every image on every run)
            state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except (OSError, ValueError):
            state = "absent"
        digest.update(f"{path} {state}\n".encode(errors="replace"))
    return digest.hexdigest()[:16]


def folder_stamp(path: Path | None) -> str | None:
    return None if path is None else stamp(sorted(path.iterdir()) if path.is_dir() else [path])
