"""The files after --configfile, read as Snakemake reads them."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from talktag.files.errors import InputError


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
