"""What differs on other people's machines."""

import os
import shutil
import subprocess
import sys

import pytest
from snakemake.cli import parse_args

from projects import CHECKOUT

# Answers as Python 3.9 would, and makes a .venv that has no pip.
OLD_PYTHON = """#!/bin/sh
[ "$2" = venv ] && mkdir -p .venv/bin && cp "$0" .venv/bin/python && exit
exit 1
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_an_old_python_leaves_no_venv_and_a_broken_one_is_made_anew(tmp_path):
    def make(python):
        command = ["make", "-f", CHECKOUT / "Makefile", ".venv/installed", f"PYTHON={python}"]
        command.append("INSTALL=.venv/bin/python -c 'import pip'")
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})

    for name in ("constraints.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    (old := tmp_path / "old").write_text(OLD_PYTHON)
    old.chmod(0o755)
    refused = make(old)
    assert refused.returncode and not (tmp_path / ".venv").exists() and "PYTHON=python3.11" in refused.stderr
    subprocess.run([old, "-m", "venv"], cwd=tmp_path, check=True)
    assert make(sys.executable).returncode == 0 and (tmp_path / ".venv/installed").exists()


def test_jobs_are_scheduled_without_the_solver_that_apple_silicon_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_args(["--snakefile", str(CHECKOUT / "Snakefile")])[1].scheduler == "greedy"
