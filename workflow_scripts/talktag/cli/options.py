"""What the subcommands' options have in common, and the configuration files that they name."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from talktag.errors import InputError
from talktag.images.sizes import number_or_band

plane_option = click.option(
    "--plane", type=number_or_band, metavar="N", help="Of FITS cubes: its number, from 1, or the name of its band."
)


class Command(click.Command):
    """An option with `multiple=True` takes every word up to the next option, so that `--comments *.json` works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        several = {name for each in self.params if each.multiple for name in each.opts}
        option, spread = "", list[str]()
        for word in args:
            if word.startswith("-"):
                option = word
            elif option in several and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def read_configuration(paths: Sequence[Path | str]) -> dict[str, object]:
    from snakemake.common.configfile import load_configfile
    from snakemake.exceptions import WorkflowError
    from snakemake.utils import update_config

    given: dict[str, object] = {}
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{path}: no such configuration file. If it is a target, put it before --configfile.")
        try:
            update_config(given, load_configfile(path))
        except (WorkflowError, UnicodeError) as error:
            cause = " ".join(str(isinstance(error, WorkflowError) and error.__context__ or error).split())
            raise InputError(f"{path}: must be YAML in UTF-8, with keys at the top level ({cause}).") from error
    return given


def as_option(paths: Sequence[Path | str]) -> str:
    """To follow a command that is suggested."""
    return f" --configfile {shlex.join(map(str, paths))}" if paths else ""
