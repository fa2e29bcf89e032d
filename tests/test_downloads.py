import gzip
import io
import os
import threading
import time
from pathlib import Path

import pytest

from loopback import serving
from projects import checked, picture
from talktag.errors import InputError
from talktag.images import download
from talktag.images.download import download_listed, fetch_image, retry_missing
from talktag.images.lists import entries, write_images
from talktag.images.refs import ImageFile
from talktag.machine import transfer
from talktag.settings import limits
from talktag.workflow.layout import project_key

BUFFER = io.BytesIO()
picture("bent", 0).save(BUFFER, "PNG")
PNG = BUFFER.getvalue()

GOOD, GONE = (200, {}, PNG), (404, {}, b"")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_PAUSE_SECONDS", 0)


def links(address, folder, names):
    return [ImageFile(str(folder / str(name)), f"{address}/{name}") for name in names]


def download_all(folder, **images):
    write_images(folder / "list", map(str, range(len(next(iter(images.values()))))), images)
    return download_listed(folder / "list")


def test_each_image_arrives_once_and_whole_and_failures_are_explained(tmp_path):
    cut = (200, {"Content-Length": len(PNG)}, PNG[:200])
    at_first = {
        "good": GOOD,
        "zipped": (200, {"Content-Encoding": "gzip"}, gzip.compress(PNG)),
        "busy": (429, {"Retry-After": 1}, b""),
        "vague": (503, {"Retry-After": "soon"}, b""),
        "cut_once": cut,
        "cut_with_no_length": (200, {"Content-Length": None}, PNG[:200]),
        "cut_in_a_chunk": (None, {}, [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\nabc"]),
    }
    always = {
        "gone": GONE,
        "page": (200, {}, b"<html>Please log in</html>"),
        "cut": cut,
        "to_a_file": (302, {"Location": (tmp_path / "local.png").as_uri()}, b""),
    }
    (tmp_path / "local.png").write_bytes(PNG)

    def answer(path, attempt):
        return always.get(path[1:]) or (at_first[path[1:]] if attempt == 1 else GOOD)

    with serving(answer) as (address, requests):
        good, bad = links(address, tmp_path, at_first), links(address, tmp_path, always)
        bad.append(ImageFile(str(tmp_path / "file"), (tmp_path / "local.png").as_uri()))
        assert download_all(tmp_path, radio=2 * (good + bad)) == len(bad)
        assert download_all(tmp_path, radio=good) == 0
    assert [len(requests[f"/{name}"]) for name in at_first | always] == [1, 1, 2, 2, 2, 2, 2, 1, 1, 4, 1]
    assert requests["/busy"][1] - requests["/busy"][0] >= 1
    assert all(Path(ref.path).read_bytes() == PNG for ref in good)
    assert not any(Path(ref.path).exists() for ref in bad)
    problems = checked(*(ref.path for ref in bad))
    assert "HTTP 404" in problems[0].reason and "only http and https" in problems[-1].reason


@pytest.mark.parametrize("head", [b"HTTP/1.0 200 OK\r\nX-Header: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_trickle_is_given_up(tmp_path, monkeypatch, head):
    monkeypatch.setattr(transfer, "STRETCH_SECONDS", 0.3)
    over = threading.Event()

    def trickle():
        yield head
        for _ in range(1000):
            if not over.wait(0.02):
                yield b"x"

    with serving(lambda *_: (None, {}, trickle())) as (address, _):
        failure = fetch_image(links(address, tmp_path, "a")[0], retries=0)
        over.set()
    assert str(failure) == "too slow"


def test_a_long_download_goes_on_while_it_moves_and_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "STRETCH_SECONDS", 1.5)

    def steady():
        yield b"HTTP/1.0 200 OK\r\n\r\n"
        for _ in range(20):
            yield bytes(100_000)
            time.sleep(0.1)

    with serving(lambda *_: (None, {}, steady())) as (address, _):
        transfer.save_url(address, tmp_path / "large", limits.IMAGE_BYTES, retries=0)
        with pytest.raises(transfer.TransferFailed, match="over the limit"):
            transfer.save_url(address, tmp_path / "too large", 1000)
    assert [path.stat().st_size for path in tmp_path.iterdir()] == [2_000_000]


def test_connections_are_bounded(tmp_path):
    open_now, most = [], []

    def slow(path, attempt):
        open_now.append(path)
        most.append(len(open_now))
        time.sleep(0.05)
        open_now.remove(path)
        return GOOD

    with serving(slow) as (address, _):
        download_all(tmp_path, radio=links(address, tmp_path, range(40)))
    assert 1 < max(most) <= download.CONNECTIONS


def test_a_wrong_template_stops_early_even_beside_a_right_one(tmp_path):
    with serving(lambda path, _: GONE if "ir" in path else GOOD) as (address, requests):
        images = {name: links(address, tmp_path, (f"{name}{n}" for n in range(1000))) for name in ("radio", "ir")}
        with pytest.raises(InputError, match="'ir' links.*HTTP 404"):
            download_all(tmp_path, **images)
    assert len(requests) == 2 * download.SAMPLED_URLS


def test_dead_links_at_the_head_do_not_stop_a_run(tmp_path):
    with serving(lambda path, _: GONE if int(path[1:]) < 200 else GOOD) as (address, requests):
        assert download_all(tmp_path, radio=links(address, tmp_path, range(420))) == 200
    assert [len(times) for times in requests.values()] == [1] * 420


def test_a_later_run_waits_as_long_as_the_first(tmp_path):
    def answer(path, attempt):
        time.sleep(0 if attempt == 1 else 5.5)
        return (503, {}, b"") if attempt == 1 else GOOD

    with serving(answer) as (address, _):
        (ref,) = links(address, tmp_path, "a")
        assert fetch_image(ref, retries=0)
        (tmp_path / "a.slow").unlink(missing_ok=True)  # on a busy machine
        retry_missing({ref})
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_silent_links_rest_for_an_hour(tmp_path, monkeypatch, capsys):
    awake = threading.Event()
    with serving(lambda *_: awake.wait(30) and GOOD) as (address, requests):
        refs = links(address, tmp_path, "ab")
        with monkeypatch.context() as impatient:
            impatient.setattr(transfer, "SILENCE_SECONDS", 0.2)
            impatient.setattr(download, "SLOW_SECONDS", 0.1)
            assert all("Timeout" in str(fetch_image(ref, retries=0)) for ref in refs)
        awake.set()
        retry_missing(set(refs))
        assert "0 arrived, 0 failed again, 2 wait" in capsys.readouterr().err
        os.utime(tmp_path / "a.slow", (time.time() - 3601,) * 2)
        retry_missing(set(refs))
        assert "1 arrived, 0 failed again, 1 wait" in capsys.readouterr().err
        assert download_all(tmp_path, radio=refs) == 0


def test_many_dead_links_take_turns_and_hold_up_no_evicted_image(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(download, "SLOW_SECONDS", 60)
    with serving(lambda path, _: GONE if int(path[1:]) < 20 else GOOD) as (address, requests):
        refs = links(address, tmp_path, range(40))
        download_all(tmp_path, radio=refs[:20])
        retry_missing(set(refs))
        assert all(Path(ref.path).exists() for ref in refs[20:])
        assert 0 < sum(len(times) > 1 for times in requests.values()) <= download.CONNECTIONS
        for _ in range(19):
            retry_missing(set(refs[:20]))
    assert all(len(requests[f"/{n}"]) > 1 for n in range(20))


def test_a_project_that_moves_with_its_cache_keeps_its_key(tmp_path, monkeypatch):
    keys = []
    for name in "ab":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        keys.append((project_key(Path("cache/images")), project_key(Path("../shared/images"))))
    assert keys[0][0] == keys[1][0] and keys[0][1] != keys[1][1]


def test_the_workflow_retries_failures_and_reruns_only_when_one_arrives(project, tmp_path_factory):
    missing = {"/1004.png"}

    def answer(path, attempt):
        return (404, {}, b"") if path in missing else (200, {}, (project.data / f"images{path}").read_bytes())

    with serving(answer) as (address, requests):
        project.dataset["images"] = [{"name": "radio", "kind": "radio", "url": f"{address}/{{id}}.png"}]
        target = "results/sky/dataset.parquet"
        project.run("results/sky/audit/funnel.csv")
        assert not requests
        project.run(target)
        assert "1004" not in set(project.read("dataset.parquet")["subject_id"])
        neighbour = project.fresh_copy(tmp_path_factory.mktemp("neighbour"))
        neighbour.config["cache"] = str(project.folder / "cache")
        neighbour.run("results/sky/work/images/labelled.downloaded")
        idle = project.run(target)
        assert not idle.jobs and "0 arrived, 1 failed again" in idle.output and len(requests["/1004.png"]) == 3
        missing.clear()
        evicted = dict(entries(project.results / "work/manifests/radio.jsonl"))["1001"]["radio"].path
        (project.folder / evicted).unlink()
        assert set(project.run(target).jobs) == {"check_images", "split_subjects"}
    assert {"1001", "1004"} <= set(project.read("dataset.parquet")["subject_id"]) and len(requests["/1000.png"]) == 1
