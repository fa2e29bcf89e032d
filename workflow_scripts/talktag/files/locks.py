"""Keeping other processes and threads off a file. A lock ends with its process, so a killed run leaves none behind."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from talktag.files.digests import text_digest
from talktag.files.errors import InputError

# Not TMPDIR, which differs between jobs.
LOCAL_FOLDER = Path("/tmp")


@contextmanager
def locked(path: Path, seconds: float = -1, busy: str = "") -> Iterator[None]:
    """Hold the lock file `path`. After waiting `seconds`, which is for ever by default, `busy` is the error.

    Many cluster disks have no locks, and answer ENOLCK or ENOSYS. There it keeps off this machine's processes only.
    """
    local = LOCAL_FOLDER / f"talktag-{os.getuid()}-{text_digest(ascii(path.resolve()))[:16]}.lock"
    with ExitStack() as held:
        for each in (path, local):
            try:
                # filelock's own fallback is for ENOSYS alone, and its marker outlives a job killed on another node.
                held.enter_context(FileLock(each, seconds, thread_local=False, fallback_to_soft=False))
                break
            except Timeout as error:
                raise InputError(busy or f"{path}: another program holds this lock. Try again.") from error
            except OSError:
                continue
        yield
