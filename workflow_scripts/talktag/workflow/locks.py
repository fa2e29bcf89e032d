"""Keeping two runs off one data set. Unlike Snakemake's own lock, this one ends with a killed run."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from talktag.files.locks import locked

_held: dict[str, ExitStack] = {}


def lock_results(names: Iterable[str]) -> None:
    """Until this process ends."""
    for name in sorted(set(names) - set(_held)):
        busy = f"Another run is writing results/{name}. Wait for it, or stop it."
        (lock := ExitStack()).enter_context(locked(Path(".snakemake/talktag-locks", name), 0, busy))
        _held[name] = lock
