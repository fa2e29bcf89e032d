"""Keeping two runs off one data set. Unlike Snakemake's own lock, this one ends with a killed run."""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

from talktag.errors import InputError


def lock_results(names: Iterable[str]) -> None:
    folder = Path(".snakemake/talktag-locks")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        try:
            fcntl.lockf(os.open(folder / name, os.O_CREAT | os.O_WRONLY, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise InputError(f"Another run is writing results/{name}. Wait for it, or stop it.") from error
        except OSError:
            return  # a cluster disk without locks
