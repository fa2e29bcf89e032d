"""A run of the workflow that the page started.

It is a process of its own, and tells how far it is through a file. So it outlasts a reload or a killed server, and any
later server can show it or cancel it.
"""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from talktag.errors import InputError
from talktag.machine.disk import atomic, locked

# Between the arguments of runs that follow each other.
THEN = "--then"
BUSY = "A run is going on. Wait for it, or cancel it."
INTERRUPTED = "The run was interrupted, perhaps by a restart of the machine. Finished work is kept, so start it again."


@dataclass(frozen=True)
class Progress:
    state: Literal["running", "cancelling", "done", "cancelled", "failed"] = "running"
    seconds: int = 0
    bars: list[tuple[str, int, int]] = field(default_factory=list)  # what is being done, and how many steps of how many
    remarks: list[str] = field(default_factory=list)
    failure: str = ""
    log: str = ""


def is_held(lock: Path) -> bool:
    try:
        with locked(lock, 0):
            return False
    except InputError:
        return True


class Runs:
    """Of one data set. The run holds `lock` while it lives, and stops once the file `cancelled` exists."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock, self.cancelled = folder, folder / "lock", folder / "cancelled"
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.RLock()

    @property
    def is_own(self) -> bool:
        """Whether one that this server started is going on."""
        return self._process is not None and self._process.poll() is None

    @property
    def is_running(self) -> bool:
        with self._turn:
            return self.is_own or (self.lock.exists() and is_held(self.lock))

    def start(self, command: Sequence[str]) -> None:
        with self._turn:
            if self.is_running:
                raise InputError(BUSY)
            self.cancelled.unlink(missing_ok=True)
            self.report(Progress())
            with (self.folder / "errors").open("wb") as errors:
                nowhere = subprocess.DEVNULL
                self._process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=errors, process_group=0)

    def cancel(self) -> None:
        if self.is_running:
            self.cancelled.touch()

    def report(self, progress: Progress) -> None:
        with atomic(self.folder / "progress.json") as stream:
            stream.write(json.dumps(vars(progress)).encode())

    def progress(self) -> Progress | None:
        """Of the latest run."""
        with self._turn, suppress(FileNotFoundError, ValueError):
            is_running = self.is_running  # first, as a run reports its end before it ends
            told = Progress(**json.loads((self.folder / "progress.json").read_bytes()))
            if is_running:
                return replace(told, state="cancelling" if self.cancelled.exists() else "running")
            if told.state != "running":
                return told
            if self.cancelled.exists():
                return replace(told, state="cancelled", bars=[])
            crash = (self.folder / "errors").read_text(errors="replace").splitlines()[-1:]
            return replace(told, state="failed", bars=[], failure="\n".join([INTERRUPTED, *crash]))
        return None
