"""Locks, on an ordinary disk and on cluster disks that have no locks."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from talktag.errors import InputError
from talktag.machine import disk as locks
from talktag.machine.disk import locked


@pytest.fixture(params=[None, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def disk(request, tmp_path, monkeypatch):
    disk, flock = tmp_path / "disk", fcntl.flock
    disk.mkdir()

    def refuse(descriptor, operation):
        if request.param and any(os.path.samestat(os.fstat(descriptor), each.stat()) for each in disk.rglob("*")):
            raise OSError(request.param, os.strerror(request.param))
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(locks, "LOCAL_FOLDER", tmp_path)
    return disk


def test_a_lock_has_one_holder_at_a_time(disk):
    with locked(disk / "new/a"), locked(disk / "b", 0), pytest.raises(InputError, match="Wait"):
        locked(disk / "new/../new/a", 0.05, "Wait.").__enter__()
    with locked(disk / "new/a", 0):
        pass


def test_an_error_inside_a_lock_is_not_taken_for_a_disk_without_locks(disk):
    with pytest.raises(OSError, match="full"), locked(disk / "a"):
        raise OSError(errno.ENOSPC, "full")


def test_a_lock_ends_with_a_killed_process(tmp_path):
    code = "import sys, pathlib, talktag.machine.disk as l\nwith l.locked(pathlib.Path(sys.argv[1])): input('held\\n')"
    command, library = [sys.executable, "-uc", code, tmp_path / "a"], Path(locks.__file__).parents[2]
    with subprocess.Popen(command, cwd=library, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(InputError), locked(tmp_path / "a", 0):
            pass
        holder.kill()
    with locked(tmp_path / "a", 0):
        pass
