"""The frame around every script: its settings, its log, and one clear line for a user's mistake.

Scripts import this first. It puts the library beside it ahead of any installed one, even in a conda job, which
has no PYTHONPATH. So the code that runs is the code whose digest decides reruns.
"""

import errno
import json
import logging
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

sys.path.insert(0, str(Path(__file__).parent))

from talktag.errors import InputError
from talktag.files.outputs import Writer

if TYPE_CHECKING:
    from talktag.embeddings.hardware import Hardware


class Job:
    def __init__(self, snakemake: Any) -> None:
        self.input, self.output, self.wildcards = snakemake.input, snakemake.output, snakemake.wildcards
        self.threads: int = snakemake.threads
        self.settings: dict[str, Any] = json.loads(snakemake.params[0])
        self.write = Writer(self.settings["simulated"])
        # These do not change results, so they bypass params and rerun nothing.
        self.cache = Path(snakemake.config["cache"]).expanduser()
        self._device = snakemake.config["device"]

    def table(self, name: str, columns: list[str] | None = None) -> Any:
        """The input of that name, or None if the data set has none."""
        import pandas as pd

        return pd.read_parquet(path, columns=columns) if (path := self.input.get(name)) else None

    def named(self, prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): path for key, path in self.input.items() if key.startswith(prefix)}

    def hardware(self) -> "Hardware":
        from talktag.embeddings.hardware import choose_hardware

        return choose_hardware(self._device, self.settings["precision"], self.threads)


@contextmanager
def running() -> Iterator[Job]:
    snakemake = sys.modules["__main__"].snakemake
    logging.basicConfig(filename=snakemake.log[0], filemode="w", encoding="utf-8", format="%(asctime)s %(message)s")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    logging.captureWarnings(True)
    log = logging.getLogger("talktag")
    log.setLevel(logging.INFO)
    log.info("%s started", snakemake.rule)
    try:
        yield Job(snakemake)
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
