"""What the review page's server gives, and to whom."""

import io
import json
import re
import socket
import threading
import time
from contextlib import closing, contextmanager, redirect_stdout
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import pytest
from astropy.table import Table
from PIL import Image
from waitress import create_server
from werkzeug import Request, Response

from explored import true_tag
from reviewed import DRAWS, SAMPLE, TOKEN, VERDICTS, Client, catalogue, review_app, write_reviewable
from talktag.cli.main import main
from talktag.cli.outcome import outcome
from talktag.cli.reviewed import Reviewed
from talktag.errors import InputError
from talktag.explorer import Explorer
from talktag.labels.verdict_files import read_verdicts
from talktag.review.session import Session, Wanted
from talktag.samples.making import make_sample
from talktag.settings.sections import Sample


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_reviewable()


@pytest.fixture
def client(drawn):
    return Client()


def test_only_the_page_itself_on_any_local_port_gets_an_answer(client):
    def status(address=f"/{TOKEN}/api/overview", **headers):
        return client.http.get(address, headers=headers).status_code

    for host in ("localhost:9000", "127.0.0.1:8765", "[::1]:22222", "localhost"):
        assert status(Host=host) == status(Host=host, Origin=f"http://{host}") == 200
    for address in ("/", "/api/overview", "/static/main.js", f"/{TOKEN[:-1]}/", f"/{TOKEN}x/", "/é/"):
        assert status(address) == 403
    for host in ("rebound.invalid:8765", "localhost.invalid", "localhost:80@other.invalid"):
        assert status(Host=host) == 403
    verdict = {"mode": "find", "tag": "bent", "subject": "1000", "verdict": "yes"}
    for origin in ("http://other.invalid", "null", "http://localhost:9001"):
        headers = {"Host": "localhost:9000", "Origin": origin}
        assert client.http.post(f"/{TOKEN}/api/give", json=verdict, headers=headers).status_code == 403
        assert client.http.post(f"/{TOKEN}/api/index", json={}, headers=headers).status_code == 403
    assert not VERDICTS.exists() and client.get("api/news").json["run"] is None
    headers = client.get("").headers
    assert "default-src 'none'" in headers["Content-Security-Policy"] and "unsafe" not in str(headers)
    assert headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers


@contextmanager
def served(app):
    server = create_server(app, host="127.0.0.1", port=0, asyncore_loop_timeout=0.05)
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    yield server.effective_port
    server.trigger.pull_trigger(server.close)
    thread.join(5)


def posted(port, path, body, headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", path, body, headers)
        return connection.getresponse().status


def test_the_page_answers_through_jupyterhub_s_proxy(drawn):
    @Request.application
    def proxy(request):
        """As jupyter-server-proxy 4.6 does: it strips its prefix, keeps the browser's headers and adds its own."""
        added = dict.fromkeys(("X-Forwarded-Context", "X-ProxyContextPath", "X-Forwarded-Prefix"), prefix)
        return Response(
            status=posted(port, request.path.removeprefix(prefix), request.data, dict(request.headers) | added)
        )

    def give(at, start, host="hub.invalid", origin="https://hub.invalid"):
        verdict = json.dumps({"mode": "find", "tag": "bent", "subject": "1000", "verdict": "yes"})
        return posted(
            at, f"{start}/api/give", verdict, {"Host": host, "Origin": origin, "Content-Type": "application/json"}
        )

    with served(review_app(hub_prefix="/user/ada/")) as port, served(proxy) as hub:
        page = f"{(prefix := f'/user/ada/proxy/{port}')}/{TOKEN}"
        assert give(hub, f"{prefix}/wrong") == give(hub, page, origin="https://other.invalid") == 403
        assert give(port, f"/{TOKEN}") == give(hub, page, f"a.invalid:{port}", f"http://a.invalid:{port}") == 403
        assert not VERDICTS.exists() and give(hub, page) == 200 and VERDICTS.exists()


def test_the_page_takes_a_plural_for_its_target(client, drawn):
    drawn.head(3).assign(tag="Bents", verdict="no").to_csv("results/sky/samples/bent.check.csv", index=False)
    assert client.ask("unseen", "check", "bent") == drawn["subject_id"].tolist()[3:]
    subject = client.ask("unseen", "find", "double")[0]
    client.ask("give", "find", "doubles", subject=subject, verdict="no")
    assert client.ask("verdicts", "find", "double") == [[subject, "no", "no", ""]]


def test_a_logged_error_does_not_hold_the_token(client, monkeypatch, caplog):
    monkeypatch.setattr(Session, "overview", lambda self: 1 / 0)
    assert client.get("api/overview").status_code == 500
    assert "/api/overview" in caplog.text and TOKEN not in caplog.text


def test_images_go_by_subject_and_name_only(client):
    def image(subject="1000", name="radio", stretch="auto"):
        return client.get("image", subject=subject, name=name, stretch=stretch, size="large")

    stretched = {image(stretch=each).data for each in ("linear", "asinh", "sqrt", "log", "zscale")}
    assert [Image.open(io.BytesIO(each)).size for each in stretched] == [(32, 32)] * 5
    refused = [image("../images/1000.png"), image(name="../../settings.yaml"), image("1047"), image(stretch="x")]
    assert [each.status_code for each in refused] == [400, 404, 404, 404]
    assert client.get("static/../app.py").status_code == 404


@pytest.mark.parametrize("change", [{"tag": "!"}, {"tag": "a\nb"}, {"subject": "nobody"}, {"verdict": "perhaps"}])
def test_a_verdict_that_no_run_could_read_is_refused(client, change):
    assert client.ask("give", **{"mode": "find", "tag": "a", "subject": "1000", "verdict": "no"} | change, status=400)
    assert not VERDICTS.exists()


def test_a_check_is_blind_and_its_subjects_stay_out_of_the_rankings(client, drawn):
    waiting = client.ask("unseen", "check", "bent")
    assert waiting == drawn["subject_id"].tolist()
    discussed = next(each for each in waiting if true_tag(each) and int(each) < 1024)
    client.ask("give", "find", "bent", subject=discussed, verdict="yes")
    details = client.ask("details", "find", "bent", subject=discussed)
    assert all(details[name] for name in ("labels", "similar", "link", "columns"))
    assert [name for name, value in client.ask("details", "check", "bent", subject=discussed).items() if value] == [
        "position",
        "viewers",
    ]
    assert client.ask("verdicts", "check", "bent") == [] and client.ask("unseen", "check", "bent") == waiting
    assert client.ask("verdicts", "find", "bent") == []
    for mode, tag in (("unusual", "interesting"), ("find", "bent"), ("unusual", "bent")):
        assert (others := client.ask("unseen", mode, tag, count=48)) and not set(others) & set(waiting)
    client.ask("give", "check", "bent", subject=others[0], verdict="yes", status=400)


def test_a_second_reviewer_answers_the_draw_without_seeing_the_first(drawn):
    first, second, subjects = Client("first"), Client("second"), drawn["subject_id"].tolist()
    first.answer("check", "bent", subjects[:3])
    assert first.ask("unseen", "check", "bent") == subjects[3:]
    assert second.ask("unseen", "check", "bent") == subjects and second.ask("verdicts", "check", "bent") == []
    drawn[3:].drop(columns="chance").to_csv("results/sky/work/samples/bent.check.csv")  # as the next run leaves it
    Path("results/sky/samples/bent.check.csv").unlink()
    second = Client("second")
    assert second.ask("unseen", "check", "bent") == subjects[3:] + subjects[:3]
    second.ask("give", "check", "bent", subject=subjects[0], verdict="unsure")
    assert second.ask("verdicts", "check", "bent") == [[subjects[0], "unsure", "unsure", ""]]
    assert read_verdicts([VERDICTS])["chance"].iloc[-1] == drawn["chance"].iloc[0]


def test_the_interval_narrows_to_that_of_the_sample_and_records_nothing(client, drawn):
    subjects, widths = drawn["subject_id"].tolist(), []
    next(DRAWS.rglob("*.parquet")).unlink()  # which a run would make again
    assert client.ask("interval", "check", "bent") is None
    for part in (subjects[:8], subjects[8:]):
        client.answer("check", "bent", part)
        interval = client.ask("interval", "check", "bent")
        widths.append(interval["purity"][2] - interval["purity"][0])
        assert bool(interval["status"]) == (part[-1] == subjects[-1])
    assert widths[1] < widths[0] and not list(DRAWS.rglob("*.parquet"))
    given = read_verdicts([VERDICTS])
    assert given["chance"].tolist() == drawn["chance"].tolist()
    (summary,) = make_sample(catalogue(), given, Sample(**SAMPLE), DRAWS).summary.to_dict("records")
    assert interval["purity"] == [summary[f"purity{end}"] for end in ("_low", "", "_high")]
    assert (interval["subjects"], interval["status"]) == (summary["subjects"], summary["status"])

    interval = client.ask("interval", "check", "bent")
    at = client.ask("give", "check", "bent", subject=subjects[0], verdict="unsure")
    assert read_verdicts([VERDICTS]).iloc[-1][["verdict", "chance"]].tolist() == ["unsure", drawn["chance"].iloc[0]]
    client.ask("undo", "check", "bent", subject=subjects[0], at=at)
    assert client.ask("interval", "check", "bent") == interval
    assert read_verdicts([VERDICTS], drawn=False).empty


def test_a_draw_that_the_index_does_not_cover_is_refused(client, drawn):
    drawn.iloc[0, 0] = "newcomer"
    drawn.to_csv("results/sky/work/samples/bent.check.csv")
    assert "`explore`" in client.ask("unseen", "check", "bent", status=400)["error"]


def test_suggestions_follow_the_verdicts_on_a_new_tag(client):
    client.answer("unusual", "my find", map(str, range(1000, 1004)), truth="double")
    suggested = client.ask("unseen", "find", "My-Find", count=6)
    assert min(suggested) > "1003" and [true_tag(each) for each in suggested].count("double") >= 5
    assert client.ask("details", "find", "my find", subject=suggested[0])["similar"] == [["1000", "my find"]]


def test_typing_its_id_does_not_bring_a_subject_out_of_the_draw(client, drawn):
    subject = drawn["subject_id"].iloc[0]
    for _ in ("waiting", "answered"):
        assert "only under Check" in client.ask("examples", "search", "bent", 400, words=subject)["error"]
        client.answer("check", "bent", [subject])


def test_typed_ids_are_told_from_words(client, drawn):
    client.answer("check", "bent", drawn["subject_id"])
    assert client.ask("examples", "search", "a", words=" 1001, 1002 1001") == ["1001", "1002"]
    assert "no such subject: 'lobes'" in client.ask("examples", "search", "a", 400, words="1001 lobes")["error"]
    session = Reviewed(["settings.yaml"]).load().session
    session.explorer.why_no_search, session.explorer.subject_ids = None, ["1001", "J1234+56", "ARG0002abc"]
    for words in ("fr2", "3C 273", '"2024"', "two lobes", "1001 lobes"):
        assert session.examples(Wanted(mode="search", tag="a", words=words)) == []
    for words in ("99", "1001 99", "j0000+00", "ARG0003x9z"):
        with pytest.raises(InputError, match="no such subject"):
            session.examples(Wanted(mode="search", tag="a", words=words))


def test_suggestions_learn_in_the_background_from_the_latest_verdicts(client, monkeypatch):
    lessons, begun, may_end = [], threading.Semaphore(0), threading.Semaphore(0)

    def learn(_, scores, tag, stop):
        lessons.append(len(scores))
        begun.release()
        assert may_end.acquire(timeout=60)
        if len(lessons) == 2:
            raise InputError("No weights.")
        return True

    monkeypatch.setattr(Explorer, "would_learn", lambda *_: True)
    monkeypatch.setattr(Explorer, "learn", learn)
    client.answer("find", "new", ["1000"])
    assert begun.acquire(timeout=60)
    client.answer("find", "new", ["1001", "1002"])
    assert client.ask("unseen", "find", "new") and client.get("api/news").json["is_learning"]
    may_end.release(2)
    while not (news := client.get("api/news").json)["problem"]:
        time.sleep(0.01)
    assert client.ask("unseen", "find", "new") and lessons == [1, 3] and news["lessons"] == 1

    monkeypatch.setattr(time, "monotonic", lambda earlier=time.monotonic: earlier() + 61)
    may_end.release()
    client.answer("find", "new", ["1003"])
    while (news := client.get("api/news").json)["problem"]:
        time.sleep(0.01)
    assert news["lessons"] == 2


def test_what_was_found_exports(client, drawn):
    assert len(Table.read(io.BytesIO(client.get("found.fits", tag="bent").data))) == 0
    checked, other = drawn["subject_id"].iloc[0], client.ask("unseen", "find", "bent")
    for mode, subject, verdict in [("check", checked, "yes"), ("find", other[0], "yes"), ("find", other[1], "unsure")]:
        client.ask("give", mode, "bent", subject=subject, verdict=verdict)
    found = sorted([checked, other[0]])
    assert client.get("found.txt", tag="bent").text.split() == found
    fits = Table.read(io.BytesIO(client.get("found.fits", tag="bent").data))
    for table in (fits, pd.read_csv(io.BytesIO(client.get("found.csv", tag="bent").data), dtype={"subject_id": str})):
        assert list(table["subject_id"]) == found and all(table["simulated"])
        assert list(table["ra"]) == pytest.approx([150 + (int(each) - 1000) / 7 for each in found])
    assert fits["dec"].unit == "deg" and fits.meta["TAG"] == "bent"


def test_the_command_says_what_is_in_the_way(drawn):
    def complaint(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["review", "--port", "0", *arguments])
        return stop.value.code

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert f"{(port := taken.getsockname()[1])} is in use" in complaint("--port", str(port))
    assert "choose one of sky" in complaint("--configfile", "settings.yaml", "--dataset", "sea")


def test_a_log_that_gets_the_address_is_private(drawn, monkeypatch):
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: server.close())
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/ada/")
    (log := Path("nohup.out")).touch(0o644)
    with log.open("w") as stream, redirect_stdout(stream), pytest.raises(SystemExit):
        main(["review", "--configfile", "settings.yaml", "--port", "0"])
    assert re.search(r"http://127.0.0.1:\d+/[\w-]{32}/", log.read_text()) and log.stat().st_mode & 0o077 == 0
    assert re.search(r" /user/ada/proxy/\d+/[\w-]{32}/", log.read_text())


def test_a_run_that_indexed_ends_by_saying_how_to_open_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("talktag.cli.outcome.headline", lambda *_: [])
    Path("results/demo/work").mkdir(parents=True)
    Path("results/demo/work/summary.parquet").touch()
    assert list(outcome({}, ["all"], Path(), {}, []))[-1].endswith("run: talktag review")
    bare = {"catalogue": {"path": "c.csv", "id": "id"}, "images": [{"name": "a", "path": "{id}", "kind": "sky"}]}
    given = {"datasets": {"a": bare, "b": bare}}
    last = list(outcome(given, ["all"], Path(), {}, [Path("my own.yaml")]))[-1]
    assert last.endswith("run: talktag review --configfile 'my own.yaml' --dataset b")
    assert not list(outcome(given, ["audit"], Path(), {}, []))
