"""Sharing a machine's cards between its jobs, whoever runs them. Every lock ends with its process."""

import fcntl
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

# Not TMPDIR, which differs between users and between jobs.
FOLDER = Path("/tmp")


def cores_per_card(cores: int | None, device: str, most: int) -> int:
    """So that a local run starts a job for each card. This counts them without loading torch."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = len(list(Path("/dev").glob("nvidia[0-9]*")) if visible is None else visible.split(","))
    return max(1, min(most, cores // cards)) if cores and cards and device in ("auto", "cuda") else most


def _open(name: str) -> int:
    path = FOLDER / f"talktag-{name}.lock"
    # A folder, because Linux lets nobody open another user's file in /tmp for creating, but anybody may lock a folder.
    with suppress(FileExistsError):
        path.mkdir()
        path.chmod(0o555)
    return os.open(path, os.O_RDONLY)


def _lock_if_free(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@cache
def least_used(cards: tuple[str, ...]) -> str:
    """Join the card with the fewest processes, for good. That keeps nobody waiting, but steers others elsewhere."""
    with suppress(OSError):  # a /tmp that is read-only or has no locks
        for place in itertools.count():
            for card in cards:
                if _lock_if_free(descriptor := _open(f"{card}-place-{place}")):
                    return card
                os.close(descriptor)
    return cards[0]


class Turns:
    """A process's hold on one card, from the first of its threads or nested calls that asks to the last that ends."""

    def __init__(self, card: str, during: Callable[[], AbstractContextManager[object]]) -> None:
        self.card, self.during = card, during
        self.guard, self.takers, self.held = threading.RLock(), 0, ExitStack()
        self.has_waited = False

    @contextmanager
    def take(self) -> Iterator[None]:
        with self.guard:
            if not self.takers:
                self.held = self._begin()
            self.takers += 1
        try:
            yield
        finally:
            with self.guard:
                self.takers -= 1
                if not self.takers:
                    self.held.close()

    def _begin(self) -> ExitStack:
        with ExitStack() as held:
            with suppress(OSError):
                held.callback(os.close, descriptor := _open(self.card))
                if not _lock_if_free(descriptor):
                    if not self.has_waited:
                        sys.stderr.write("talktag: another job is using the GPU, so this one takes turns with it\n")
                    self.has_waited = True
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                # A process that was forked during the turn has the descriptor too.
                held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            held.enter_context(self.during())
            return held.pop_all()
