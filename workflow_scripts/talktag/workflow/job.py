"""The frame around every script: its typed settings, its files, its hardware and its log."""

import errno
import gc
import logging
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from talktag.errors import InputError
from talktag.files.outputs import Writer, read_json
from talktag.settings.records import Record
from talktag.workflow.job_settings import Params
from talktag.workflow.layout import project_key

if TYPE_CHECKING:
    from talktag.machine.hardware import Hardware

Settings = TypeVar("Settings", bound=Record)


class Job(Generic[Settings]):
    def __init__(self, snakemake: Any, kind: type[Settings]) -> None:
        self.input, self.output, self.wildcards = snakemake.input, snakemake.output, snakemake.wildcards
        self.threads: int = snakemake.threads
        self.params = Params.model_validate_json(snakemake.params[0])
        assert isinstance(self.params.settings, kind), f"the rule gives no {kind.__name__}"
        self.settings: Settings = self.params.settings
        self.write = Writer(self.params.simulated)
        # These do not change results, so they bypass params and rerun nothing.
        self.cache = Path(snakemake.config["cache"]).expanduser()
        self._device: str = snakemake.config["device"]

    def table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        return pd.read_parquet(self.input[name], columns=columns)

    def table_if_any(self, name: str, columns: list[str] | None = None) -> pd.DataFrame | None:
        """For an input that some data sets lack, or have several of."""
        paths = self.input[name]
        tables = [pd.read_parquet(path, columns=columns) for path in ([paths] if isinstance(paths, str) else paths)]
        return pd.concat(tables, ignore_index=True) if tables else None

    @property
    def targets(self) -> dict[str, list[str]]:
        """Each target, in column order, with the names that it goes by."""
        return read_json(self.input.targets)

    @property
    def answers(self) -> Path:
        """The folder of this data set's stored answers."""
        return self.cache / "answers" / f"{project_key(self.cache)}.{self.wildcards.dataset}"

    def say(self, *remarks: str) -> None:
        """On the terminal, and not in the log, which gets shared."""
        for remark in remarks:
            print(f"{self.wildcards.dataset}: {remark}")

    def hardware(self) -> "Hardware":
        from talktag.machine.hardware import choose_hardware

        assert self.params.precision, "the rule does not say that it encodes"
        return choose_hardware(self._device, self.params.precision, self.threads)


@contextmanager
def running(kind: type[Settings]) -> Iterator[Job[Settings]]:
    """`kind` is the type of the settings that the rule gives, or Record if it gives none."""
    gc.set_threshold(200_000)  # jobs build millions of small lists, and searching those for cycles is slow
    snakemake = sys.modules["__main__"].snakemake
    with logged(snakemake.rule, snakemake.log[0]):
        yield Job(snakemake, kind)


@contextmanager
def logged(rule: str, path: str) -> Iterator[None]:
    logging.basicConfig(filename=path, filemode="w", encoding="utf-8", format="%(asctime)s %(message)s")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    logging.captureWarnings(True)
    log = logging.getLogger("talktag")
    log.setLevel(logging.INFO)
    log.info("%s started", rule)
    try:
        yield
    except Exception as error:
        disk_is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if not (disk_is_full or isinstance(error, InputError | PermissionError)):
            log.exception("failed")
            raise
        message = f"{error}. Free some space and run again; finished work is kept." if disk_is_full else error
        log.error("%s", message)
        sys.exit(f"\ntalktag: error: {message}\n")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    log.info("finished, with at most %d MB of memory", peak)
