"""On a simulated archive with the layout of the paper's."""

import hashlib
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from loopback import serving
from projects import Project
from talktag.errors import InputError
from talktag.reproduce import published
from talktag.reproduce.archive import Archive, fetch_archive, read_archive, write_archive

INPUTS = ("radio", "ir", "text")


def simulated(rows, width=24):
    random, count = np.random.default_rng(0), sum(rows.values())
    labels = np.eye(11)[random.integers(0, 11, count)]
    dataset = pd.DataFrame(
        {"subject_id": [f"{n:05}" for n in range(count)], "split": np.repeat(list(rows), list(rows.values()))}
    )
    dataset["tags"] = [[published.TAGS[tag]] for tag in labels.argmax(axis=1)]
    vectors = {
        n: (labels @ random.normal(size=(11, width)) + random.normal(size=(count, width))).astype(np.float32)
        for n in INPUTS
    }
    return Archive(dataset, list(published.TAGS), vectors)


SMALL = simulated({"train": 300, "validation": 60, "test": 60})


def test_an_export_reads_back_exactly(tmp_path):
    write_archive(SMALL, tmp_path / "a.zip")
    header = zipfile.ZipFile(tmp_path / "a.zip").read("test.csv").decode().partition("\n")[0].split(",")
    assert (header[:2], header[25], header[49], header[-11:]) == (["zid", "radio001"], "ir001", "text001", SMALL.tags)
    read = read_archive([tmp_path / "a.zip"], INPUTS)
    assert read.dataset[SMALL.dataset.columns].to_dict() == SMALL.dataset.to_dict()
    assert all(np.array_equal(read.vectors[name], SMALL.vectors[name]) for name in INPUTS)


def test_files_are_known_by_row_count_and_tags_by_position(tmp_path):
    archive = simulated(published.ROWS, width=1)
    write_archive(archive, tmp_path / "a.zip")
    for name, split in zip("cab", published.ROWS, strict=True):
        rows = pd.read_csv(io.BytesIO(zipfile.ZipFile(tmp_path / "a.zip").read(f"{split}.csv")), dtype={"zid": str})
        rows.rename(columns={tag: f"y{n}" for n, tag in enumerate(published.TAGS)}).to_csv(tmp_path / f"{name}.csv.gz")
    read = read_archive(sorted(tmp_path.glob("*.gz")), INPUTS)
    assert read.dataset[archive.dataset.columns].to_dict() == archive.dataset.to_dict()
    with pytest.raises(InputError, match=r"needs three CSV files.*a\.csv\.gz \(1357 rows\)"):
        read_archive(sorted(tmp_path.glob("*.gz"))[:2], INPUTS)


DOI = "doi:10.5281/zenodo.1"
PAGE = (200, {}, b"<html>Down for maintenance</html>")
BUSY = (429, {}, b'{"message": "slow down"}')


@pytest.fixture
def zenodo(monkeypatch):
    """A record of one file. Yields answers to give before the right ones, by path; and the requests."""
    first = {"/1": [], "/file": []}

    def answer(path, attempt):
        checksum = f"md5:{hashlib.md5(b'whole').hexdigest()}"
        file = {"key": "data.zip", "checksum": checksum, "links": {"self": f"{address}/file"}}
        right = b"whole" if path == "/file" else json.dumps({"files": [file]}).encode()
        return first[path].pop(0) if first[path] else (200, {}, right)

    with serving(answer) as (address, requests):
        monkeypatch.setattr("talktag.reproduce.archive.ZENODO_RECORDS", address)
        monkeypatch.setattr("talktag.machine.transfer.FIRST_PAUSE_SECONDS", 0)
        yield first, requests


def test_a_doi_is_fetched_once_from_a_busy_server(tmp_path, zenodo):
    first, requests = zenodo
    first["/1"] += [BUSY]
    first["/file"] += [BUSY, (200, {"Content-Length": 5}, b"wh")]
    for _ in range(2):
        assert [path.read_bytes() for path in fetch_archive(DOI, tmp_path)] == [b"whole"]
    assert (len(requests["/1"]), len(requests["/file"])) == (2, 3)


@pytest.mark.parametrize(
    ("path", "answers", "message"),
    [
        ("/1", [BUSY] * 4, "HTTP 429"),
        ("/1", [PAGE], "lists no files"),
        ("/1", [(200, {}, b'{"files": [{"key": "../x", "checksum": "", "links": {"self": ""}}]}')], "lists no files"),
        ("/file", [PAGE], "data.zip does not match its checksum"),
    ],
)
def test_a_wrong_answer_from_zenodo_is_explained_and_not_kept(tmp_path, zenodo, path, answers, message):
    zenodo[0][path] += answers
    with pytest.raises(InputError, match=message):
        fetch_archive(DOI, tmp_path)
    assert [path.read_bytes() for path in fetch_archive(DOI, tmp_path)] == [b"whole"]


def test_another_publishers_doi_is_refused(tmp_path, zenodo):
    with pytest.raises(InputError, match="is no Zenodo DOI"):
        fetch_archive("doi:10.0/simulated", tmp_path)


@pytest.mark.parametrize("name", ["a.zip", "files/123"])
def test_a_web_page_is_never_taken_for_the_archive(tmp_path, name):
    write_archive(SMALL, tmp_path / "a.zip")
    whole, cache = (tmp_path / "a.zip").read_bytes(), tmp_path / "cache"
    with serving(lambda _, attempt: PAGE if attempt == 1 else (200, {}, whole)) as (address, _):
        source = f"{address}/{name}?token=secret"
        with pytest.raises(InputError, match="may be a web page") as refusal:
            fetch_archive(source, cache)
        assert "secret" not in str(refusal.value) and not list(cache.rglob("*.zip"))
        (path,) = fetch_archive(source, cache)
        path.write_bytes(PAGE[2])
        assert read_archive(fetch_archive(source, cache), INPUTS).tags == SMALL.tags


def test_reproduce_prints_our_figures_beside_the_published_ones(tmp_path):
    write_archive(SMALL, tmp_path / "a.zip")
    with serving(lambda *_: (200, {}, (tmp_path / "a.zip").read_bytes())) as (address, _):
        run = Project(tmp_path, {"reproduce": {"source": f"{address}/a.zip?download=1"}}).run("reproduce")
    assert "| macro-F1 | Text+Image | 0.367 |" in run.output and "published figures are for other data" in run.output
    f1 = pd.read_csv(tmp_path / "results/reproduce/comparison/table_4.csv").set_index(["tag", "model"])
    assert f1.loc[("overedge", "Text+Image"), "published"] == 0.511 and f1["paper"].notna().all()
    assert (f1.xs("Text+Image", level="model")[["paper", "tuned"]].mean() > 0.8).all()
