"""Writing a file so that it is whole or absent, and keeping others off it. A killed run leaves no lock behind."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from talktag.errors import InputError
from talktag.machine.digests import text_digest


@contextmanager
def atomic(path: Path | str) -> Iterator[BinaryIO]:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            if not stream.closed:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
