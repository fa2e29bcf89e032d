"""The review page in a real browser."""

import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from explored import true_tag
from projects import CHECKOUT
from reviewed import TOKEN, VERDICTS, review_app, write_reviewable
from talktag.labels.verdict_files import read_verdicts

HOSTILE = "<img src=x onerror=alert(1)> <b>bold</b>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def drawn(tmp_path, monkeypatch, encoders):
    monkeypatch.chdir(tmp_path)
    drawn = write_reviewable(encoders)
    pd.read_parquet(path := "results/sky/explore/comments.parquet").assign(body=HOSTILE).to_parquet(path)
    return drawn


@contextmanager
def serving():
    server = make_server("127.0.0.1", 0, review_app(), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/{TOKEN}/"
    server.shutdown()


@pytest.fixture
def address(drawn):
    with serving() as address:
        yield address


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield page
    page.close()
    assert not problems


def shown(page, where="#grid"):
    expect(page.locator(f"{where} .tile").first).to_be_visible()
    return page.locator(f"{where} .tile").evaluate_all("tiles => tiles.map(each => each.dataset.subject)")


def press(page, keys, then="Saved"):
    for key in keys:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(then)


def on_disk():
    return dict(read_verdicts([VERDICTS])[["subject_id", "verdict"]].to_numpy())


def test_verdicts_and_undo_survive_a_killed_server(page, address, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "workflow_scripts"))
    command = [sys.executable, "-c", "from talktag.cli.main import main; main()", "review", "--port", "0"]
    with subprocess.Popen([*command, "--configfile", "settings.yaml"], stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(line for line in server.stdout if "http://" in line).strip() + "#mode=unusual")
            first = shown(page)
            press(page, "ynuyzn")
            press(page, ["ArrowLeft"] * 4 + ["n"])
            assert on_disk()[first[0]] == "no"
            press(page, "z", then="Undone")
        finally:
            server.kill()
    assert on_disk() == dict(zip(first, ["yes", "no", "unsure", "no"], strict=False))
    press(page, "n", then="Not saved")
    expect(page.get_by_role("alertdialog")).to_contain_text("Start `talktag review` again")

    page.goto(address + "#mode=unusual")
    assert shown(page)[:5] == first[4:9]
    page.get_by_role("button", name="No 2").click()
    expect(page.locator("#grid .tile")).to_have_count(2)
    press(page, "y")
    assert on_disk()[first[3]] == "yes"


def test_a_verdict_is_not_shown_as_saved_until_it_is(page, address):
    page.goto(address + "#mode=find&tag=new")
    first, held = shown(page), []
    page.route("**/api/give", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/give"):
        press(page, ["Enter", "y"], then="Saving…")
    expect(page.locator("#subject")).to_have_text(first[1])
    expect(page.locator("#lists")).to_contain_text("Yes 0")

    VERDICTS.write_text("subject_id,tag,verdict\n1000,bent,perhaps\n")
    held[0].continue_()
    expect(page.get_by_role("alertdialog")).to_contain_text("verdicts/sky.csv, line 2: 'perhaps' is no verdict")
    press(page, "n", then="Not saved")
    expect(page.locator("#subject")).to_have_text(first[0])
    expect(page.locator("#verdict")).to_have_text("No verdict yet")
    VERDICTS.write_text("subject_id,tag,verdict\n")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#verdict")).to_have_text("Yes, saved")
    assert on_disk() == {first[0]: "yes"}


def test_search_name_a_tag_and_export(page, address):
    page.goto(address)
    shown(page)
    page.keyboard.press("t")
    page.keyboard.type("lobes, =2\n/two lobes and no core\n")
    expect(page).to_have_url(re.compile("words=two"))
    found = shown(page)
    assert {true_tag(each) for each in found[:3]} == {"double"}
    page.keyboard.press("Enter")
    expect(page.locator(".comment")).to_have_text(HOSTILE)
    expect(page.get_by_role("link", name="Open in Talk")).to_have_attribute("href", f"https://talk.invalid/{found[0]}")
    assert len(shown(page, "aside")) == 6
    page.keyboard.press("s")
    expect(page.locator("#stage img[src*='stretch=linear']")).to_have_js_property("naturalWidth", 32)
    press(page, "yn")

    page.keyboard.press("e")
    expect(page.locator("#training")).to_contain_text('- {name: "lobes, =2"}')
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV table").click()
    table = pd.read_csv(Path(download.value.path()), dtype=str)
    assert table[["subject_id", "tag"]].to_numpy().tolist() == [[found[0], "lobes, =2"]] and "ra" in table

    page.keyboard.press("Escape")
    page.keyboard.press("m")
    expect(page.locator("#examples")).to_contain_text("like")
    assert {true_tag(each) for each in shown(page, "#strip")} == {"double"}


def test_from_verdicts_on_a_bare_catalogue_to_a_model_and_the_purity_of_its_sample(page, project, monkeypatch):
    def judge(subjects):
        press(page, ["y" if true_tag(each) == "bent" else "n" for each in subjects])

    monkeypatch.chdir(project.folder)
    del project.dataset["forum"], project.dataset["tags"], project.dataset["split"]
    project.config |= {"recipes": ["paper"], "shards": 1}
    project.run("explore")
    with serving() as address:
        page.goto(address + "#mode=unusual&tag=swept")
        judge(shown(page)[:32])
        page.keyboard.press("e")
        project.dataset.update(yaml.safe_load(page.locator("#training pre").first.text_content()))
    project.dataset["samples"] = [{"tag": "swept", "purity": 0.5, "check": 20}]
    project.run("samples")
    before = project.read("predictions/catalogue.parquet")["p_swept"]

    with serving() as address:
        page.goto(address + "#mode=find&tag=swept")
        judge(shown(page)[:4])
        page.keyboard.press("1")
        expect(page.locator("#lists")).to_contain_text("To see 20")
        expect(page.locator("#measured")).to_contain_text("No interval yet")
        judge(shown(page))
        expect(page.locator("#empty")).to_contain_text("talktag samples --configfile settings.yaml")
        project.run("samples")
        (summary,) = project.read("samples/summary.csv").itertuples()
        expect(page.locator("#caution")).not_to_contain_text("until the draw is done")
        page.reload()
        expect(page.locator("#caution")).to_have_text(summary.status)
        expect(page.locator("#measured")).to_contain_text(f"{summary.subjects} subjects: purity {summary.purity:.2f}")
    assert (project.read("predictions/catalogue.parquet")["p_swept"] - before).abs().max() > 0.001
    assert len(project.read("audit/labels.csv")) == 36 and summary.checked == 20
    purity = (project.read("samples/swept.csv")["subject_id"].map(true_tag) == "bent").mean()
    assert 0 < summary.purity_low <= purity <= summary.purity_high
