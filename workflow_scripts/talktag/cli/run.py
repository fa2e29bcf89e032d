"""Running Snakemake on this workflow, with its output in a log."""

import io
import os
import re
import signal
import sys
import time
from argparse import Namespace
from contextlib import redirect_stderr, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Thread
from typing import IO

from snakemake.cli import parse_args, parse_config
from snakemake.utils import update_config

from talktag.cli.configuration import read_configuration
from talktag.cli.outcome import failure, outcome, saved_summaries
from talktag.cli.stages import Stages
from talktag.files.errors import InputError
from talktag.files.home import HOME
from talktag.files.progress import PACE
from talktag.settings.forum import MAY_BE_PRIVATE

# Snakemake's options that run no job, or that are about its own output.
LEFT_TO_SNAKEMAKE = re.compile(
    r"dryrun|touch|report(er)?|lint|archive|unlock|containerize|export_cwl|generate_unit_tests|immediate_submit|logger"
    r"|quiet|verbose|debug|(list|print|delete|cleanup).*|.*(dag|graph|summary|notebook|_only|cleanup_(envs|images))"
)


def run(arguments: list[str], full_output: bool) -> int:
    for index, word in enumerate(arguments[1:], 1):
        if arguments[index - 1] == "--profile" and word in ("slurm", "profiles/slurm") and not Path(word).exists():
            arguments[index] = str(HOME / "profiles/slurm")
    arguments = ["--snakefile", str(HOME / "Snakefile"), *arguments]
    options, given = _understood(arguments)
    local = options.executor in (None, "local")
    cores = ["--cores=all"] if local and options.cores is None and options.jobs is None else []
    command = [sys.executable, "-m", "snakemake", *cores, *arguments]
    if full_output or any(LEFT_TO_SNAKEMAKE.fullmatch(name) for name, value in vars(options).items() if value):
        os.execv(sys.executable, command)

    folder = Path(options.directory or "")
    log = folder / f"logs/runs/{time.strftime('%Y-%m-%d_%H%M%S')}_{os.getpid()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    before = saved_summaries(folder)
    with Stages() as stages:
        pace = {PACE: "1"} if local and stages.console.is_interactive else {}
        status, output = _follow(command, os.environ | pace, log, stages)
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


def _follow(command: list[str], environment: dict[str, str], log: Path, stages: Stages) -> tuple[int, str]:
    """The exit status, which is 128 more than the signal if there was one, and all that Snakemake said."""
    lines, signals = list[str](), list[int]()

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
        log.open("wb", buffering=0) as file,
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
