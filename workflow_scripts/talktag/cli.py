"""The `talktag` command: Snakemake on this workflow, from any folder."""

import os
import sys
from pathlib import Path

USAGE = """usage: talktag [TARGET ...] --cores all [--configfile FILE] [any other Snakemake option]
       talktag init --comments FILE [--catalogue FILE] ...

Targets: all (default), audit, embed, train, tables, report, predict, topics, topic_benchmark, reproduce, export.
With no --configfile, a simulated demo runs. `--profile slurm` submits jobs to Slurm.
`talktag init --help` and `snakemake --help` list the options."""


def workflow_home() -> Path:
    """A checkout if there is one, because an editable install freezes the bundled copy."""
    checkout = Path(__file__).parents[2]
    return checkout if (checkout / "workflow_scripts/talktag/cli.py").is_file() else Path(__file__).parent / "bundle"


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["init"]:
        from talktag.starter import main as init

        init(arguments[1:])
    elif not arguments or {"-h", "--help"} & set(arguments):
        print(USAGE)
    else:
        home = workflow_home()
        for index, argument in enumerate(arguments[1:], 1):
            if (
                arguments[index - 1] == "--profile"
                and argument in ("slurm", "profiles/slurm")
                and not Path(argument).exists()
            ):
                arguments[index] = str(home / "profiles/slurm")
        os.execv(
            sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(home / "Snakefile"), *arguments]
        )
