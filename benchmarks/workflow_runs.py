"""Running the workflow from a benchmark."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import yaml

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"
# Each public data set, with its model that has the most inputs.
MODELS = {
    "weird-wonderful": "text",
    "rgz-emu-text": "text",
    "burst-chaser": "multimodal",
    "first-morphology": "image",
}
VOTES = "burst-votes"


def real_dataset(data: Path, folder: Path, name: str) -> dict[str, Any]:
    """A data set's ready configuration, for a run in `folder`."""
    for path in data.glob("*/*.yaml"):
        if name in (datasets := yaml.safe_load(path.read_bytes()).get("datasets", {})):
            return datasets[name] | {"root": os.path.relpath(path.parent.resolve(), folder.resolve())}
    sys.exit(f"{data} has no data set {name}.")


def output_of(folder: Path, config: dict[str, Any], *arguments: str, snakefile: Path = SNAKEFILE) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "benchmark.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "all", "--snakefile", str(snakefile)]
    done = subprocess.run([*command, "--configfile", "benchmark.yaml"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return done.stdout + done.stderr


def run(folder: Path, config: dict[str, Any], *arguments: str) -> float:
    """The seconds that it took."""
    start = time.perf_counter()
    output_of(folder, config, *arguments)
    return time.perf_counter() - start


def core_minutes(folder: Path, config: dict[str, Any], *arguments: str, snakefile: Path = SNAKEFILE) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output_of(folder, config, *arguments, snakefile=snakefile)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 60
