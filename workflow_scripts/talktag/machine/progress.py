"""How far a long piece of work has come, as lines on stderr. The `talktag` command draws them as bars."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any

PACE = "TALKTAG_PROGRESS_SECONDS"
LINE = re.compile(r"talktag: (?P<what>.+) \[process (?P<process>\d+)\]: (?P<done>\d+) of (?P<total>\d+), (?P<left>.+)")


_bars: dict[str, Any] | None = None
_drawing = threading.Lock()


@contextmanager
def as_bars() -> Iterator[None]:
    """For a person who is watching this process, in a terminal or a notebook."""
    global _bars
    _bars = {}
    try:
        yield
    finally:
        _bars = None


def progress(what: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    """Yields a function to call with each number of steps done. Quick work says nothing."""
    return _as_lines(what, total) if _bars is None else _as_bar(_bars, what, total)


@contextmanager
def _as_bar(bars: dict[str, Any], what: str, total: int) -> Iterator[Callable[[int], object]]:
    """Threads that do the same work share a bar."""
    from tqdm import tqdm

    with _drawing:
        bar, users = bars.get(what) or (tqdm(desc=what.capitalize(), total=0, delay=0.5, unit=""), 0)
        bar.total, bars[what] = bar.total + total, (bar, users + 1)
    try:
        yield bar.update
    finally:
        with _drawing:
            if (users := bars.pop(what)[1] - 1) > 0:
                bars[what] = bar, users
            else:
                bar.close()


@contextmanager
def _as_lines(what: str, total: int) -> Iterator[Callable[[int], object]]:
    started = said = time.monotonic()
    done, pace = 0, float(os.environ.get(PACE, 30))

    def say(steps: int) -> None:
        nonlocal said
        said = time.monotonic()
        left = timedelta(seconds=round((said - started) * (total - steps) / steps))
        sys.stderr.write(f"talktag: {what} [process {os.getpid()}]: {steps} of {total}, {left} left\n")

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        if 0 < done < total and time.monotonic() - said >= pace:
            say(done)

    yield advance
    if said != started:
        say(total)
