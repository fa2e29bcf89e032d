"""Vectors kept by the content that they were computed from.

The store is a folder of SQLite files that are written once, atomically, under random names. So jobs on many nodes
share it without locks. Files of like size are merged, so that a look-up has few to search. Each vector has a checksum.
"""

import errno
import logging
import math
import sqlite3
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from talktag.machine.disk import atomic

SECONDS_BETWEEN_SAVES = 20.0
ROWS_PER_FILE = 4096
FILES_PER_MERGE = 8
SECONDS_UNTIL_ABANDONED = 6 * 3600
KEYS_PER_QUERY = 999
FLOAT = np.dtype("<f4")

Row = tuple[bytes, int, bytes]  # key, checksum, vector

log = logging.getLogger(__name__)


def _key(digest: str) -> bytes:
    return bytes.fromhex(digest)[:16]


def _checksum(key: bytes, vector: bytes) -> int:
    return zlib.crc32(vector, zlib.crc32(key))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def count(self) -> int:
        return sum(1 for path in self._files() for _ in _intact_rows(path))

    def _files(self) -> set[Path]:
        return set(self.folder.glob("*.sqlite"))

    def read(self, digests: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors that are here and intact."""
        missing, found, searched = {_key(digest): digest for digest in sorted(digests)}, {}, set[Path]()
        # Another job may merge files meanwhile, and their vectors are then in a new one.
        while missing and (paths := self._files() - searched):
            for path in paths:
                for key, _, vector in _intact_rows(path, list(missing)):
                    if digest := missing.pop(key, None):
                        found[digest] = np.frombuffer(vector, FLOAT)
            searched |= paths
        return found

    def save(self, computed: Iterable[tuple[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Take vectors as they come, and write often enough that a killed job loses little."""
        saved: dict[str, np.ndarray] = {}
        unsaved: list[Row] = []
        last_save = time.monotonic()
        try:
            for digest, vector in computed:
                saved[digest], key, values = vector, _key(digest), vector.astype(FLOAT).tobytes()
                unsaved.append((key, _checksum(key, values), values))
                if len(unsaved) == ROWS_PER_FILE or time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
                    self._write(unsaved)
                    unsaved, last_save = [], time.monotonic()
        finally:
            if unsaved:
                self._write(unsaved)
        try:
            self._merge()
        except OSError as error:  # nothing is lost by it
            log.warning("The files of %s were not merged: %s", self.folder, error)
        return saved

    def _write(self, rows: Iterable[Row]) -> None:
        try:
            with atomic(self.folder / f"{uuid.uuid4().hex}.sqlite") as stream, _open(stream.name, "nolock=1") as file:
                file.executescript("PRAGMA page_size=16384; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
                file.execute("CREATE TABLE vectors (key BLOB, checksum INTEGER, vector BLOB)")
                file.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)
                file.execute("CREATE INDEX keys ON vectors (key)")
                file.commit()
        except sqlite3.OperationalError as error:
            full = error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
            raise OSError(errno.ENOSPC if full else errno.EIO, str(error), str(self.folder)) from error

    def _merge(self) -> None:
        by_size, abandoned = defaultdict(list), time.time() - SECONDS_UNTIL_ABANDONED
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                if path.suffix == ".partial" and status.st_ctime < abandoned:
                    path.unlink()
                elif path.suffix == ".sqlite" and (".merging" not in path.name or status.st_ctime < abandoned):
                    by_size[int(math.log(1 + status.st_size, FILES_PER_MERGE))].append(path)
        for paths in (paths for paths in by_size.values() if len(paths) >= FILES_PER_MERGE):
            # Only one job can rename a file, which stays readable under its new name.
            ours = []
            for path in paths:
                with suppress(FileNotFoundError):
                    ours.append(path.rename(self.folder / f"{uuid.uuid4().hex}.merging.sqlite"))
            if ours:
                self._write(row for path in ours for row in _intact_rows(path))
            for path in ours:
                path.unlink(missing_ok=True)


def _open(path: Path | str, options: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?{options}", uri=True))


def _intact_rows(path: Path, keys: Sequence[bytes] | None = None) -> Iterator[Row]:
    """Of these keys, or all."""
    damage: object = None
    try:
        with _open(path, "mode=ro&immutable=1") as file:
            for start in range(0, 1 if keys is None else len(keys), KEYS_PER_QUERY):
                some = keys[start : start + KEYS_PER_QUERY] if keys else []
                where = f"WHERE key IN ({','.join('?' * len(some))})" if some else ""
                for key, checksum, vector in file.execute(f"SELECT key, checksum, vector FROM vectors {where}", some):
                    if checksum == _checksum(key, vector):
                        yield key, checksum, vector
                    else:
                        damage = "a checksum differs"
    except Exception as error:  # damage can surface as almost any error
        damage = path.exists() and error
    if damage:
        log.warning("%s is damaged (%s), so some vectors are computed again", path, damage)
