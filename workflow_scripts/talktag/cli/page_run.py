"""A run that the review page started. It is the `talktag` command's, but tells its progress to a file."""

import os
import re
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from talktag.cli.outcome import failure
from talktag.cli.run import Stages, as_snakemake, follow, new_log
from talktag.errors import InputError
from talktag.machine.disk import locked
from talktag.review.runs import THEN, Progress, Runs
from talktag.settings.sections import MAY_BE_PRIVATE

SECONDS, SECONDS_TO_STOP = 0.5, 15


class Reported(Stages):
    def __init__(self) -> None:
        super().__init__()
        self.remarks, self.shows_work = list[str](), True

    def say(self, line: str) -> None:
        if (remark := _public(line.strip())) not in ("", *self.remarks) and not remark.startswith("✓"):
            self.remarks.append(remark)

    def now(self) -> Progress:
        tasks = (each for each in self.tasks if each.visible and self.active.get(each.description, True))
        bars = [(each.description, int(each.completed), int(each.total or 0)) for each in tasks]
        return Progress(seconds=int(time.monotonic() - self.began), bars=bars, remarks=self.remarks[-20:])


def _public(text: str) -> str:
    return "A message names the forum's boards. Run `talktag audit` to read it." if MAY_BE_PRIVATE in text else text


def _watch(runs: Runs, stages: Reported, ended: threading.Event) -> None:
    interrupted = -float("inf")
    while not ended.wait(SECONDS):
        with suppress(OSError):  # the jobs report a full disk
            runs.report(stages.now())
        if runs.cancelled.exists() and time.monotonic() - interrupted > SECONDS_TO_STOP:
            interrupted = time.monotonic()
            os.killpg(os.getpid(), signal.SIGINT)  # as Ctrl-C would, and to the group that this process leads


def _run(arguments: list[str], stages: Reported, log: Path) -> Progress:
    while arguments:
        count = arguments.index(THEN) if THEN in arguments else len(arguments)
        command, _, _, is_local = as_snakemake(arguments[:count])
        status, output = follow(command, is_local, log, stages)
        if status > 128:
            return Progress("cancelled")
        if status:
            return Progress("failed", failure=_public(re.sub(r"(?m)^talktag: (error: )?", "", failure(output))))
        arguments = arguments[count + 1 :]
    return Progress("done")


def main(runs: Runs, arguments: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a server in the background may have it ignored
    with locked(runs.lock, 1):
        stages, ended, log = Reported(), threading.Event(), new_log(Path())
        watcher = threading.Thread(target=_watch, args=(runs, stages, ended))
        try:
            watcher.start()
            end = _run(arguments, stages, log)
        except KeyboardInterrupt:
            end = Progress("cancelled")
        except InputError as error:
            end = Progress("failed", failure=str(error))
        finally:
            ended.set()
            watcher.join()
        runs.report(replace(stages.now(), state=end.state, failure=end.failure, bars=[], log=str(log)))


if __name__ == "__main__":
    main(Runs(Path(sys.argv[1])), sys.argv[2:])
