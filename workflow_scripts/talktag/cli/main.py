"""The `talktag` command: this workflow from any folder, or a subcommand."""

import sys
from importlib import import_module

import click

from talktag.errors import InputError

# Each is the `command` of the module of that name, which is loaded only when it is called.
SUBCOMMANDS = {
    "example": "Write simulated files, on which to try the tutorials.",
    "init": "Write a first configuration.",
    "cutouts": "Write a file for each source of a catalogue, from its mosaics.",
    "review": "Judge, find and search subjects in your browser.",
    "tag": "Tag cutouts, or a catalogue on mosaics, with a trained model.",
}
TARGETS = {
    "all": "The default: audit, digest, tables, report and samples.",
    "audit": "Check the inputs and the labels, and count the votes.",
    "digest": "Rank the subjects that volunteers agree on.",
    "embed": "Encode the text and the images.",
    "train": "Train the models.",
    "tables": "Score the models, in tables and figures.",
    "report": "Write the findings as one page.",
    "predict": "Tag every subject of the catalogue.",
    "samples": "Make samples of stated purity or completeness.",
    "explore": "Index the catalogue for the review page.",
    "topics": "Find and label the forum's topics.",
    "topic_benchmark": "Repeat the topic-labelling paper's test.",
    "reproduce": "Repeat the tagging paper's tables, from its archive.",
    "export": "Write your data sets in that archive's layout.",
    "everything": "All that your data sets can give.",
}


def _listed(title: str, purposes: dict[str, str]) -> str:
    return f"\b\n{title}:\n" + "".join(f"  {name:17}{purpose}\n" for name, purpose in purposes.items())


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    options_metavar="[TARGET...] [--configfile FILE] [any Snakemake option]",
    epilog=_listed("Targets", TARGETS) + "\n" + _listed("Subcommands, each with its own --help", SUBCOMMANDS),
)
@click.option("--full-output", is_flag=True, help="Show Snakemake's own output in place of the stages.")
@click.version_option(package_name="talktag", message="talktag %(version)s")
@click.pass_obj
def workflow(typed: list[str], full_output: bool) -> None:
    """Turn a Zooniverse project's hashtags and votes into a tagged catalogue, and samples of stated purity.

    With no --configfile, `talktag all` runs a simulated demo.

    Every core is used unless you give --cores. `--profile slurm` submits jobs to Slurm, and `snakemake --help` lists
    the other options.
    """
    from talktag.cli.run import run

    # As typed, since click drops a `--`.
    sys.exit(run([word for word in typed if word != "--full-output"], full_output))


def main(arguments: list[str] | None = None) -> None:
    typed = [{"-h": "--help", "-v": "--version"}.get(word, word) for word in arguments or sys.argv[1:] or ["-h"]]
    try:
        if typed[0] in SUBCOMMANDS:
            import_module(f"talktag.cli.{typed[0]}").command(typed[1:], f"talktag {typed[0]}", show_default=True)
        else:
            workflow(list(typed), "talktag", obj=typed)
    except (InputError, OSError) as error:
        sys.exit(f"talktag: error: {error}")
