"""Running Snakemake on this workflow: a line for each stage, bars for the work in hand, and its output in a log."""

import io
import os
import re
import signal
import sys
import time
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stderr, suppress
from datetime import timedelta
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Thread
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TaskID, TextColumn
from snakemake.cli import parse_args, parse_config
from snakemake.utils import update_config

from talktag.cli.options import read_configuration
from talktag.cli.outcome import failure, outcome, saved_summaries
from talktag.errors import InputError
from talktag.machine.installation import HOME
from talktag.machine.progress import LINE, PACE
from talktag.settings.sections import MAY_BE_PRIVATE

TITLES = {
    "demo": "Simulating the demo's data",
    "audit": "Reading and cleaning the data",
    "digest": "Digesting the forum",
    "images": "Collecting the images",
    "split": "Splitting the subjects",
    "embed": "Encoding text and images",
    "train": "Training the models",
    "tables": "Scoring the models",
    "tagger": "Building the catalogue's model",
    "predict": "Tagging the catalogue",
    "samples": "Drawing the samples",
    "explore": "Indexing the catalogue",
    "topics": "Finding the forum's topics",
    "report": "Writing the report",
    "reproduce": "Handling the archive",
}
PLANNED = re.compile(r"(?P<rule>\w+) +(?P<jobs>\d+)\n")
JOB = re.compile(r"(?:(?:local)?rule|(?P<finished>Finished) jobid: \d+ \(Rule:) (?P<rule>\w+)[:)]\n")
# Snakemake's options that run no job, or that are about its own output.
LEFT_TO_SNAKEMAKE = re.compile(
    r"dryrun|touch|report(er)?|lint|archive|unlock|containerize|export_cwl|generate_unit_tests|immediate_submit|logger"
    r"|quiet|verbose|debug|(list|print|delete|cleanup).*|.*(dag|graph|summary|notebook|_only|cleanup_(envs|images))"
)


class Stages(Progress):
    def __init__(self) -> None:
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
        console = Console(force_terminal=sys.stdout.isatty())
        what, left = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}"))
        columns = SpinnerColumn(), what, BarColumn(20), MofNCompleteColumn(), left
        super().__init__(*columns, console=console, transient=True, disable=not console.is_interactive)
        self.began, self.jobs, self.done = time.monotonic(), Counter[str](), Counter[str]()
        self.active = Counter[str]()
        self.shows_work = console.is_interactive  # that within a job
        self.rows: dict[str, TaskID] = {}
        self.title_of = {
            rule.partition(":")[0]: TITLES.get(script[1], script[1].capitalize())
            for path in HOME.glob("rules/*.smk")
            for rule in path.read_text(encoding="utf-8").split("\nrule ")[1:]
            if (script := re.search(r"workflow_scripts/(\w+)/", rule))
        }
        self._draw("", "Checking what has to run", 0, None)

    def say(self, line: str) -> None:
        self.console.out(line.rstrip("\n"), highlight=False)

    def follow(self, line: str) -> bool:
        """Take a line of Snakemake's stderr, and say whether it belongs in the log."""
        if (work := LINE.match(line)) and self.shows_work:
            what = work["what"]
            self._draw(work["process"] + what, what, int(work["done"]), int(work["total"]), work["left"])
            return False
        if line.startswith("talktag: ") and not line.startswith("talktag: error:"):
            self.say(line)
        elif (planned := PLANNED.fullmatch(line)) and (title := self.title_of.get(planned["rule"])):
            self.jobs[title] += int(planned["jobs"])
        elif (job := JOB.fullmatch(line)) and (title := self.title_of.get(job["rule"])):
            self.done[title] += bool(job["finished"])
            self.active[title] += -1 if job["finished"] else 1
            self._draw("", "", 0, 0)
            self._draw(title, title, self.done[title], self.jobs[title])
            if self.done[title] == self.jobs[title]:
                self.say(f"✓ {title} ({self.jobs[title]} step{'s' * (self.jobs[title] > 1)})")
        return True

    def summary(self) -> str:
        if not self.done:
            return "Nothing to do: everything asked for is up to date."
        took = timedelta(seconds=round(time.monotonic() - self.began))
        return f"Done in {took}. Only the steps above had to run."

    def _draw(self, key: str, what: str, done: int, total: int | None, left: str = "") -> None:
        if key not in self.rows:
            self.rows[key] = self.add_task(what, total=total, left=left)
        self.update(self.rows[key], completed=done, total=total, left=left, visible=done != total)


def as_snakemake(arguments: list[str]) -> tuple[list[str], Namespace, dict[str, object], bool]:
    """The command, its options and its configuration, and whether its jobs run on this machine."""
    for index, word in enumerate(arguments[1:], 1):
        if arguments[index - 1] == "--profile" and word in ("slurm", "profiles/slurm") and not Path(word).exists():
            arguments[index] = str(HOME / "profiles/slurm")
    arguments = ["--snakefile", str(HOME / "Snakefile"), *arguments]
    options, given = _understood(arguments)
    local = options.executor in (None, "local")
    cores = ["--cores=all"] if local and options.cores is None and options.jobs is None else []
    return [sys.executable, "-m", "snakemake", *cores, *arguments], options, given, local


def new_log(folder: Path) -> Path:
    log = folder / f"logs/runs/{time.strftime('%Y-%m-%d_%H%M%S')}_{os.getpid()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    return log


def run(arguments: list[str], full_output: bool) -> int:
    command, options, given, local = as_snakemake(arguments)
    if full_output or any(LEFT_TO_SNAKEMAKE.fullmatch(name) for name, value in vars(options).items() if value):
        os.execv(sys.executable, command)

    folder = Path(options.directory or "")
    log, before = new_log(folder), saved_summaries(folder)
    with Stages() as stages:
        status, output = follow(command, local, log, stages)
    if status:
        print("Stopped. Finished work is kept." if status > 128 else failure(output), file=sys.stderr)
        print(f"Full log: {log}", file=sys.stderr)
    else:
        cut_short = options.until or options.omit_from or options.batch or options.allowed_rules
        targets = [] if cut_short else options.targets or ["all"]
        print(stages.summary(), *outcome(given, targets, folder, before, options.configfile or []), sep="\n")
    return status


def _understood(arguments: list[str]) -> tuple[Namespace, dict[str, object]]:
    """The options and the configuration as Snakemake will read them, profiles included."""
    try:
        with redirect_stderr(io.StringIO()) as said:
            options = parse_args(arguments)[1]
    except SystemExit as stop:
        raise InputError(f"{said.getvalue().split('rror: ')[-1].strip()}. See `talktag --help`.") from stop
    given = read_configuration(options.configfile or [])
    with suppress(ValueError):  # Snakemake reports it
        update_config(given, parse_config(options.config))
    return options, given


def follow(command: list[str], local: bool, log: Path, stages: Stages) -> tuple[int, str]:
    """The exit status, which is 128 more than the signal if there was one, and all that Snakemake said."""
    lines, signals = list[str](), list[int]()
    environment = os.environ | ({PACE: "1"} if local and stages.shows_work else {})

    def stop(number: int, _: object) -> None:
        signals.append(number)
        snakemake.terminate()  # it starts no more jobs; Ctrl-C reaches it and its jobs directly too

    def read(stream: IO[str]) -> None:
        for line in stream:
            if stream is snakemake.stdout:
                stages.say(line)
            elif not stages.follow(line):
                continue
            lines.append(line)
            with suppress(OSError):  # a full disk must still be reported
                file.write(b"(a message about boards)\n" if MAY_BE_PRIVATE in line else line.encode())

    with (
        log.open("ab", buffering=0) as file,
        Popen(command, stdout=PIPE, stderr=PIPE, env=environment, encoding="utf-8", errors="replace") as snakemake,
    ):
        assert snakemake.stdout and snakemake.stderr
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        printed = Thread(target=read, args=[snakemake.stdout])
        printed.start()
        read(snakemake.stderr)
        printed.join()
    return 128 + signals[0] if signals else int(snakemake.returncode != 0), "".join(lines)
