import os
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from statistics import fmean

import pytest
from hypothesis import settings

from projects import CHECKOUT, SHARED, Project, write_encoders

# As in a training job.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.option.loadscopereorder = False  # it would leave the files of a few long tests for last


def pytest_collection_modifyitems(items):
    """Files that mostly run the workflow go first, so that the workers end together, on short ones."""
    slow = defaultdict(list)
    for item in items:
        slow[item.path].append("warm_start" in item.fixturenames)
    items.sort(key=lambda item: -fmean(slow[item.path]))


@pytest.fixture(scope="session")
def warm_start():
    """From here on, `Project.run` starts Snakemake and its scripts from a process that has the libraries loaded."""
    folder = CHECKOUT / "tests/warm_start"
    with (
        tempfile.TemporaryDirectory() as scratch,
        socket.create_server(f"{scratch}/socket", family=socket.AF_UNIX) as listener,
    ):
        command = [sys.executable, folder / "server.py", str(listener.fileno())]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()])
        Project.warm = {"WARM_START": listener.getsockname(), "PYTHONPATH": str(folder)}
        yield
        server.terminate()
        server.wait()


@pytest.fixture(scope="session")
def encoders(tmp_path_factory, warm_start):
    folder = tmp_path_factory.mktemp("encoders")
    write_encoders(folder)
    return folder


@pytest.fixture
def project(tmp_path, encoders):
    return Project.create(tmp_path, encoders)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return SHARED


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
