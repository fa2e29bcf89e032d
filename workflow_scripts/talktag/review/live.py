"""Keeping the page in step: with the results of any run, and with what suggestions have learned from the verdicts."""

import threading
import time
from dataclasses import dataclass
from typing import Protocol

from talktag.errors import InputError
from talktag.review.loop import Loop
from talktag.review.runs import BUSY, Progress, Runs
from talktag.review.session import Session

SECONDS_AFTER_A_FAULT = 60


class Workflow(Protocol):
    """A data set as its configuration and the page's additions describe it now."""

    name: str
    runs: Runs

    def version(self) -> str:
        """Changes when the settings or the results do."""

    def is_writing(self) -> bool:
        """Whether any run is, so that results may be missing."""

    def load(self) -> Loop | None:
        """None if there is no index."""

    def command(self, only_index: bool) -> list[str]: ...


@dataclass(frozen=True)
class News:
    dataset: str
    now: int  # milliseconds, by the server's clock
    version: str | None  # of the results in use; None while there is no index
    run: Progress | None
    is_learning: bool
    lessons: int
    problem: str


class Lessons:
    """Suggestions learn in one thread of their own, from the verdicts as they are when it comes to them."""

    def __init__(self) -> None:
        self.is_learning, self.count, self.problem, self._rest_until = False, 0, "", 0.0
        self._next: tuple[Session, str] | None = None
        self._thread: threading.Thread | None = None
        self._turn, self._stop = threading.Lock(), threading.Event()

    def wake(self, session: Session, tag: str) -> None:
        with self._turn:
            self._next = None if time.monotonic() < self._rest_until else (session, tag)
            if self._next and not self._thread:
                self._stop.clear()
                self._thread = threading.Thread(target=self._work)
                self._thread.start()

    def stop(self) -> None:
        with self._turn:
            self._next = None
            self._stop.set()

    def _take(self) -> tuple[Session, str] | None:
        with self._turn:
            taken, self._next = self._next, None
            if not taken:
                self._thread = None
            self._stop.clear()
            return taken

    def _work(self) -> None:
        for session, tag in iter(self._take, None):
            try:
                scores = session.scores(tag)
                self.is_learning = session.explorer.would_learn(scores, tag)
                self.count += self.is_learning and session.explorer.learn(scores, tag, self._stop)
                self.problem = ""
            except Exception as error:
                self._rest_until = time.monotonic() + SECONDS_AFTER_A_FAULT
                self.problem = f"Suggestions go on without a fine-tuned network. {error}"
            self.is_learning = False


class Review:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow, self.runs, self.lessons = workflow, workflow.runs, Lessons()
        self._turn, self._problem = threading.RLock(), ""
        self._tried = self._version = workflow.version()
        self._loop = workflow.load()

    @property
    def loop(self) -> Loop:
        if self._loop is None:
            raise InputError("The catalogue has no index yet. Load the page again.")
        return self._loop

    @property
    def session(self) -> Session:
        return self.loop.session

    def news(self) -> News:
        run = self.runs.progress()  # first, so that the end of a run comes with its results
        self._catch_up()
        version, lessons = self._version if self._loop else None, self.lessons
        problem, now = self._problem or lessons.problem, time.time_ns() // 10**6
        return News(self.workflow.name, now, version, run, lessons.is_learning, lessons.count, problem)

    def learn(self, tag: str) -> None:
        if not self.runs.is_own:  # which needs the cores
            self.lessons.wake(self.session, tag)

    def when_idle(self) -> Loop:
        """The page's file stays as it is during a run, which may read it again at any job."""
        if self.runs.is_running or self.workflow.is_writing():
            raise InputError(BUSY)
        self._catch_up()
        return self.loop

    def run(self, only_index: bool = False) -> None:
        self.lessons.stop()
        self.runs.start(self.workflow.command(only_index))

    def close(self) -> None:
        self.lessons.stop()
        if self.runs.is_own:
            self.runs.cancel()

    def _catch_up(self) -> None:
        """Until it succeeds, the page goes on with what it has."""
        with self._turn:
            if (
                (version := self.workflow.version()) == self._tried
                or self.runs.is_running
                or self.workflow.is_writing()
            ):
                return
            self._tried = version
            try:
                self._loop, self._version, self._problem = self.workflow.load(), version, ""
            except InputError as error:
                self._problem = str(error)
