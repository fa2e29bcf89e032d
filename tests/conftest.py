import pytest
from hypothesis import settings

from projects import SHARED, Project, write_encoders

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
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
