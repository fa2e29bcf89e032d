import errno
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from talktag.machine import store
from talktag.machine.digests import text_digest
from talktag.machine.store import Store


def vectors(*span, width=4):
    return {text_digest(str(index)): np.full(width, index + 0.5, np.float32) for index in range(*span)}


def holds(folder, expected):
    found = Store(folder).read(list(expected))
    assert all(np.array_equal(vector, expected[digest]) for digest, vector in found.items())
    return len(found)


def test_no_damaged_byte_is_trusted(tmp_path, caplog):
    caplog.set_level("ERROR")
    Store(tmp_path).save((saved := vectors(3)).items())
    (path,) = tmp_path.iterdir()
    whole, counts = path.read_bytes(), set()
    # Most of a small file is unused.
    for place in (place for place in range(len(whole)) if any(whole[max(place - 8, 0) : place + 8])):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        counts.add(holds(tmp_path, saved))
    assert {0, 2, 3} <= counts


def test_jobs_that_save_and_merge_at_once_lose_nothing_and_leave_few_files(tmp_path):
    folder = tmp_path / "a #store? 100%"

    def job(first):
        for start in range(first, first + 300, 10):
            Store(folder).save(vectors(start, start + 10).items())

    with ThreadPoolExecutor() as pool:
        list(pool.map(job, range(0, 1200, 300)))
    assert holds(folder, vectors(1300)) == Store(folder).count() == 1200
    assert len(list(folder.iterdir())) < 2 * store.FILES_PER_MERGE


def test_a_look_up_follows_files_that_are_merged_under_it(tmp_path, monkeypatch):
    for index in range(store.FILES_PER_MERGE - 1):
        Store(tmp_path).save(vectors(index, index + 1).items())
    rows = store._intact_rows

    def merged_first(*arguments):
        monkeypatch.undo()
        Store(tmp_path).save(vectors(50, 51).items())
        return rows(*arguments)

    monkeypatch.setattr(store, "_intact_rows", merged_first)
    assert holds(tmp_path, vectors(50)) == store.FILES_PER_MERGE - 1 and len(list(tmp_path.iterdir())) == 1


def test_a_merge_that_fails_loses_nothing_and_is_taken_up_later(tmp_path, monkeypatch):
    def save(start):
        Store(tmp_path).save(vectors(start, start + 30, width=256).items())

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, limits[1]))
    try:
        for start in range(0, 240, 30):
            save(start)
        with pytest.raises(OSError) as full:
            Store(tmp_path).save(vectors(1000, 2000, width=256).items())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert full.value.errno == errno.ENOSPC and len(list(tmp_path.iterdir())) == 8
    (tmp_path / ".killed.partial").touch()
    monkeypatch.setattr(store, "SECONDS_UNTIL_ABANDONED", -1)
    save(240)
    assert holds(tmp_path, vectors(270, width=256)) == 270 and len(list(tmp_path.iterdir())) == 1
