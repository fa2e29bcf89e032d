"""The `talktag` command, as a user meets it."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import tomllib

import pandas as pd
import pytest

from projects import CHECKOUT
from talktag.cli.main import SUBCOMMANDS, main
from talktag.cli.outcome import headline
from talktag.machine import progress

TALKTAG = [sys.executable, "-c", "from talktag.cli.main import main; main()"]
SLOW_WORK = """
import sys, time
from talktag.machine.progress import progress
if "read_forum" in sys.argv[0]:
    with progress("counting [sheep]", 600) as advance:
        for _ in range(600):
            time.sleep(0.2)
            advance(1)
"""


def invocation(project, *arguments, before_each_script=""):
    """From another folder than the project's, and with no --cores."""
    project.command()
    paths = os.pathsep.join([str(CHECKOUT / "workflow_scripts"), project.warm["PYTHONPATH"]])
    return {
        "args": [*TALKTAG, *arguments, "--directory", "..", "--configfile", "../settings.yaml"],
        "cwd": project.data,
        "env": os.environ | project.warm | {"PYTHONPATH": paths, "BEFORE_EACH_SCRIPT": before_each_script},
    }


def talktag(project, *arguments, **options):
    done = subprocess.run(**invocation(project, *arguments, **options), capture_output=True)
    assert not re.search(b"[\r\x1b]", done.stdout + done.stderr)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def stages(output):
    return re.findall(r"^✓ (\w+)", output, re.M)


def exit_of(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    return stop.value.code


def test_a_run_shows_its_stages_its_scores_and_what_changed(project):
    project.config["recipes"], project.dataset["images"] = ["paper"], []
    note = "import sys; 'clean_tags' in sys.argv[0] and print('a [red]note[/red] on courbé')"
    status, audit, errors = talktag(project, "audit", before_each_script=note)
    assert (status, errors, sorted(stages(audit))) == (0, "", ["Reading", "Splitting"])
    assert len(audit.splitlines()) <= 50 and "a [red]note[/red] on courbé\n" in audit
    assert "See ../results/sky/audit\n" in audit
    (log,) = project.folder.glob("logs/runs/*")
    assert "rule crossmatch:" in log.read_text() and "crossmatch" not in audit

    _, first, _ = talktag(project, "tables")
    assert sorted(stages(first)) == ["Encoding", "Scoring", "Splitting", "Training"]
    scores = project.read("tables/summary.csv").query("metric == 'macro_f1'").set_index("model")
    assert f"on {scores['subjects'].iloc[0]} test subjects and 3 tags" in first
    for model, title in (("text", "paper +Text"), ("every_tag", "baseline +Every tag")):
        value, low, high = scores.loc[model, ["value", "low", "high"]]
        assert re.search(rf"{title} +{value:.3f} \({low:.2f}–{high:.2f}\)$", first, re.M)

    _, again, _ = talktag(project, "tables")
    assert "Nothing to do" in again and not stages(again) and again.count("unchanged") == 2

    project.dataset["split"]["test"] = 0.3
    _, changed, _ = talktag(project, "audit")
    assert stages(changed) == ["Splitting"] and "macro-F1" not in changed  # those scores are now out of date


def test_the_headline_is_of_the_richest_model_and_says_how_it_moved():
    def summary(subjects, **values):
        rows = [
            {"recipe": "baseline" if model == "every_tag" else "tuned", "model": model, "value": value}
            for model, value in values.items()
        ]
        rest = {"metric": "macro_f1", "low": 0.1, "high": 0.95, "subjects": subjects, "tags": 3, "simulated": True}
        return pd.DataFrame(rows).assign(**rest).to_parquet()

    def said(earlier):
        return " ".join(
            " ".join(headline("sky", summary(40, text=0.9, multimodal=0.6, every_tag=0.2), earlier)).split()
        )

    assert "Text+Image 0.600 (0.10–0.95) was 0.500 baseline" in said(summary(40, multimodal=0.5, every_tag=0.2))
    assert "new baseline Every tag 0.200 (0.10–0.95) was 0.200 on 30 test" in said(summary(30, every_tag=0.2))
    assert "0.900" not in said(None) and "Simulated data" in said(None)


def test_a_mistake_is_shown_alone_with_the_log(project):
    project.dataset["catalogue"]["id"] = "zid"
    status, _, errors = talktag(project, "audit")
    message, log = errors.splitlines()
    assert status == 1 and message.startswith("talktag: error: ") and "no column 'zid'" in message
    assert "Error in rule read_catalogue" in (project.data / log.removeprefix("Full log: ")).read_text()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("results/sky/audit/boards.csv", "the rule read_forum failed:.*ZeroDivisionError"),
        ("audti", "Snakemake failed:.*No rule to produce audti"),
    ],
)
def test_another_failure_shows_its_cause(project, target, expected):
    status, _, errors = talktag(project, target, before_each_script="1 / 0")
    assert status == 1 and re.search(f"{expected}.*Full log: ", errors, re.S) and len(errors.splitlines()) < 15


def test_a_terminal_shows_the_time_left_and_ctrl_c_stops_the_run(project):
    ours, theirs = pty.openpty()
    options = invocation(project, "results/sky/audit/boards.csv", before_each_script=SLOW_WORK)
    options["env"] |= {"TERM": "xterm", "COLUMNS": "100"}
    run = subprocess.Popen(**options, stdout=theirs, stderr=subprocess.PIPE, text=True, process_group=0)
    screen = b""
    try:
        while not re.search(rb"counting \[sheep\].*\d/600.* 0:0[12]:\d\d left", screen):
            assert run.poll() is None and select.select([ours], [], [], 120)[0], screen[-2000:]
            screen += os.read(ours, 2**16)
    finally:
        os.killpg(run.pid, signal.SIGINT)
    while run.poll() is None:
        screen += os.read(ours, 2**16) if select.select([ours], [], [], 0.1)[0] else b""
    assert run.returncode == 130 and re.fullmatch("Stopped.*\nFull log: .*\n", run.stderr.read())
    assert not (project.results / "audit/boards.csv").exists()


def test_without_a_terminal_progress_is_a_line_every_half_minute(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    for total in (2, 7):
        with progress.progress("encoding", total) as advance:
            for _ in range(total):
                clock[0] += 10
                advance(1)
    lines = [line.rpartition(": ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["3 of 7, 0:00:40 left", "6 of 7, 0:00:10 left", "7 of 7, 0:00:00 left"]


@pytest.fixture
def handed_over(monkeypatch, tmp_path):
    """The command that takes talktag's place."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: sys.exit(command))
    return exit_of


@pytest.mark.parametrize("typed", ["-np", "--dry-run", "--report r.html", "--list-rules", "--summary", "--dag", "-q"])
def test_options_that_ask_for_snakemakes_output_get_it(handed_over, typed):
    assert " ".join(handed_over(*typed.split(), "--", "audit")).endswith(f"Snakefile {typed} -- audit")


def test_all_cores_are_used_unless_an_option_or_a_profile_says_otherwise(handed_over, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/config.yaml").write_text("cores: 1")
    assert "--cores=all" in handed_over("--full-output")
    for typed in ("-c1", "--jobs 3", "--profile mine"):
        assert not {"--cores=all", "--full-output"} & set(handed_over("--full-output", *typed.split()))


def test_the_slurm_profile_is_found_from_any_folder(handed_over):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    command = handed_over("--full-output", "--profile", "slurm")
    assert command[-1] == str(CHECKOUT / "profiles/slurm") and "--cores=all" not in command


@pytest.mark.parametrize(
    ("content", "typed", "message"),
    [
        (b"seed: 1", "--corse 2", "unrecognized arguments: --corse"),
        (b"seed: 1", "audit", "audit: no such configuration file. If it is a target"),
        (b"seed: 1 # caf\xe9", "", "my.yaml: must be YAML in UTF-8"),
        (b"seed: 1\n\tshards: 2", "", "line 2"),
    ],
)
def test_a_mistyped_command_or_configuration_gives_one_line(handed_over, write, content, typed, message):
    write("my.yaml", content)
    said = handed_over("--configfile", "my.yaml", *typed.split())
    assert said.startswith("talktag: error: ") and message in said and "\n" not in said


def test_the_version_and_the_help_are_talktags_own(capsys):
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    assert exit_of("--version") == 0 and capsys.readouterr().out == f"talktag {version}\n"
    assert exit_of("audit", "-h") == 0 and "--full-output" in capsys.readouterr().out
    for name in SUBCOMMANDS:
        assert exit_of(name, "--help") == 0 and capsys.readouterr().out.startswith(f"Usage: talktag {name} ")
