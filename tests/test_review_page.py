"""The review page in a real browser."""

import re
import signal
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from browsing import Person, command_serving, serving
from explored import true_tag
from projects import CHECKOUT
from reviewed import VERDICTS, Client, write_reviewable
from talktag.images.lists import as_json, from_json
from talktag.labels.verdict_files import read_verdicts

pytest_plugins = ["browsing"]
HOSTILE = "<img src=x onerror=alert(1)> <b>bold</b>"


@pytest.fixture
def drawn(tmp_path, monkeypatch, request):
    """Words can be searched in the tests that ask for `encoders`."""
    monkeypatch.chdir(tmp_path)
    return write_reviewable(request.getfixturevalue("encoders") if "encoders" in request.fixturenames else None)


@pytest.fixture
def address(drawn):
    with serving() as address:
        yield address


@pytest.fixture
def person(page):
    return Person(page)


def on_disk():
    return dict(read_verdicts([VERDICTS])[["subject_id", "verdict"]].to_numpy())


def tile(page, subject):
    return page.locator(f"#grid .tile[data-subject='{subject}']")


def expect_examples(page, like, unlike=()):
    titles = [f"Remove {each} from the examples" for each in (*like, *unlike)]
    expect(page.locator("#examples button")).to_have_text(["like ×"] * len(like) + ["unlike ×"] * len(unlike))
    assert page.locator("#examples button").evaluate_all("all => all.map(each => each.title)") == titles


def test_verdicts_survive_a_paused_server_with_a_reload_and_a_killed_one(page, person, drawn, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "workflow_scripts"))
    with command_serving() as (server, address):
        page.goto(address + "#mode=unusual")
        first = person.shown()
        server.send_signal(signal.SIGSTOP)
        person.press("ynuyzn", then="Saving…")
        page.goto("about:blank")
        server.send_signal(signal.SIGCONT)
        page.goto(address + "#mode=unusual")
        person.press("")
        assert on_disk() == dict(zip(first, ["yes", "no", "unsure", "no"], strict=False))
        assert len(pd.read_csv(VERDICTS)) == 4

        page.get_by_role("button", name="No 2").click()
        assert person.shown() == [first[3], first[1]]
        person.press("y")
        assert on_disk()[first[3]] == "yes"
        person.press("z", then="Undone")
        assert on_disk()[first[3]] == "no"
    person.press("u", then="Not saved")
    expect(page.get_by_role("alertdialog")).to_contain_text("start `talktag review` again")
    with command_serving(port=urlsplit(address).port) as (_, address):
        page.goto(address)
        person.press("")
        assert on_disk()[first[3]] == "unsure"


def test_a_verdict_is_not_shown_as_saved_until_it_is(page, person, address):
    page.goto(address + "#mode=find&tag=new")
    first, held = person.shown(), []
    page.route("**/api/give", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/give"):
        person.press(["Enter", "y"], then="Saving…")
    expect(page.locator("#subject")).to_have_text(first[1])
    expect(page.locator("#lists")).to_contain_text("Yes 0")

    VERDICTS.write_text("subject_id,tag,verdict\n1000,bent,perhaps\n")
    held[0].continue_()
    expect(page.get_by_role("alertdialog")).to_contain_text("verdicts/sky.csv, line 2: 'perhaps' is no verdict")
    person.press("n", then="Not saved")
    VERDICTS.write_text("subject_id,tag,verdict\n")
    person.click("Try again")
    expect(page.locator("#lists")).to_contain_text("Yes 1")
    assert on_disk() == {first[0]: "yes"}


def test_trying_again_changes_no_newer_verdict_and_a_discarded_one_stays_away(page, person, address):
    page.goto(address + "#mode=unusual")
    first = person.shown()
    page.route("**/api/give", lambda route: route.abort(), times=1)
    person.press("y", then="Not saved")
    Client().ask("give", "unusual", "interesting", subject=first[0], verdict="no")
    person.click("Try again")
    expect(tile(page, first[0])).to_have_attribute("data-verdict", "no")

    page.route("**/api/give", lambda route: route.abort(), times=1)
    person.press("y", then="Not saved")
    person.click("Discard")
    page.reload()
    assert person.shown()[0] == first[1] and on_disk() == {first[0]: "no"}


def test_a_colleague_s_verdicts_are_named_and_you_can_give_your_own(page, person, drawn):
    colleague = Client("first")
    subject = colleague.ask("unseen", "find", "new")[0]
    colleague.ask("give", "find", "new", subject=subject, verdict="yes")
    with serving(reviewer="second") as address:
        page.goto(address + "#mode=find&tag=new")
        expect(page.locator("h1")).to_contain_text("judging as second")
        page.get_by_role("button", name="Others 1").click()
        expect(tile(page, subject)).to_contain_text("first: yes")
        expect(page.locator("#lists")).to_contain_text("Yes 0")
        person.press(["n", "r", "Enter"])
        expect(page.locator("#verdict")).to_have_text("You: no; first: yes. It counts as unsure")
    assert read_verdicts([VERDICTS])[["reviewer", "verdict"]].to_numpy().tolist() == [
        ["first", "yes"],
        ["second", "no"],
    ]


def test_a_double_click_is_one_verdict_and_an_export_waits_for_those_being_saved(page, person, address):
    page.goto(address + "#mode=unusual")
    first, held = person.shown(), []
    page.locator("#answers").get_by_role("button", name="Yes").dblclick()
    person.press("")
    assert on_disk() == {first[0]: "yes"}

    page.route("**/api/give", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/give"):
        person.press("ynye", then="Saving…")
    expect(page.get_by_role("link", name="CSV table")).to_be_hidden()
    held[0].continue_()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV table").click()
    table = pd.read_csv(Path(download.value.path()), dtype=str)
    assert set(table["subject_id"]) == {first[0], first[1], first[3]} and "ra" in table


def test_more_like_this_takes_the_subject_that_it_was_pressed_on(page, person, address):
    def press_on_tile(subject, name):
        tile(page, subject).hover()
        tile(page, subject).get_by_role("button", name=name).click()

    page.goto(address + "#mode=unusual")
    first = person.shown()
    press_on_tile(first[3], "More like this")
    expect_examples(page, [first[3]])
    second = person.shown()
    assert second[0] == first[3]
    press_on_tile(second[2], "Yes")
    page.locator("footer").get_by_role("button", name="More like this").click()
    expect_examples(page, [first[3], second[2]])
    third = person.shown()
    assert third[0] == second[2]
    tile(page, third[4]).hover()
    page.keyboard.press("m")
    expect_examples(page, [first[3], second[2], third[4]])


def test_a_typed_id_is_an_example_a_counter_example_keeps_their_kind_and_a_reload_keeps_all(page, person, address):
    page.goto(address + "#mode=search")
    person.name_tag("swept back")
    page.keyboard.type("/9999\n")
    expect(page.locator("#empty")).to_contain_text("no such subject: '9999'")
    page.keyboard.type("/1000\n")
    alike = person.shown()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("m")
    expect_examples(page, ["1000", alike[1]])
    before = [each for each in person.shown() if true_tag(each) == "double"]
    for key in ("ArrowRight", "ArrowRight", "x"):
        page.keyboard.press(key)
    expect_examples(page, ["1000", alike[1]], [before[2]])
    after = person.shown()
    assert set(after[: len(before) - 1]) == set(before) - {before[2]}

    page.reload()
    expect_examples(page, ["1000", alike[1]], [before[2]])
    assert person.shown() == after
    for key in "24":
        page.keyboard.press(key)
        page.reload()
        expect(page.locator("#question")).to_have_text("swept back?")


def test_a_long_status_can_be_read_to_its_end(page, person, address, drawn):
    client = Client()
    for index, subject in enumerate(drawn["subject_id"]):
        client.ask("give", "check", "bent", subject=subject, verdict="unsure" if index % 3 else "no")
    page.set_viewport_size({"width": 1024, "height": 700})
    page.goto(address + "#mode=check")
    status = client.ask("interval", "check", "bent")["status"]
    expect(caution := page.locator("#caution")).to_have_text(status)
    box, toolbar = caution.bounding_box(), page.locator("#toolbar").bounding_box()
    assert len(status) > 120 and caution.evaluate("each => each.scrollWidth <= each.clientWidth")
    assert box["x"] + box["width"] <= 1024 and box["y"] + box["height"] <= toolbar["y"] + toolbar["height"]


def test_no_to_the_rest_is_for_those_in_sight_and_one_undo_and_the_lists_can_be_searched(page, person, address):
    page.goto(address + "#mode=unusual")
    first = person.shown()
    page.wait_for_function("() => [...document.images].slice(0, 12).every(each => each.complete)")
    person.press("ya")
    assert on_disk() == dict.fromkeys(first[:12], "no") | {first[0]: "yes"} and len(first) > 18
    person.press("z", then="Undone")
    assert on_disk() == {first[0]: "yes"}

    person.press("a")
    page.get_by_role("button", name="No 11").click()
    bent = [each for each in first[1:12] if true_tag(each) == "bent" and int(each) < 1024]
    for words, found in ((first[5], [first[5]]), ("CURVED", bent), ("coma", [s for s in first[1:12] if int(s) % 2])):
        with page.expect_response("**/api/mentions"):
            page.get_by_label("Search this list").fill(words)
        assert set(person.shown()) == set(found)


def test_a_draw_takes_its_subjects_off_the_grid_so_that_no_yes_is_overruled(page, person, address, drawn):
    (blank := Path("results/sky/work/samples/bent.check.csv")).rename("later.csv")
    Path("results/sky/samples/bent.check.csv").unlink()
    page.goto(address + "#mode=find&tag=bent")
    judged = person.judge(lambda _: True, 8)
    assert set(judged) & set(drawn["subject_id"])
    Path("later.csv").rename(blank)
    Path("settings.yaml").touch()
    expect(tile(page, min(set(judged) & set(drawn["subject_id"])))).to_be_hidden()
    page.wait_for_function("() => [...document.images].slice(0, 6).every(each => each.complete)")
    with page.expect_response("**/api/give"):
        person.press("a")
    assert {each for each, verdict in on_disk().items() if verdict == "yes"} == set(judged)
    person.open_panel()
    expect(page.locator("#trained")).to_contain_text("A new model changes the sample of “bent”")


def test_a_subject_shows_its_scale_columns_viewers_and_the_comment_that_matched(page, person, drawn, encoders):
    subjects = pd.read_parquet(path := "results/sky/explore/subjects.parquet")
    located = [from_json(each)["radio"] for each in subjects["images"]]
    images = [as_json({"radio": replace(each, field=0.05)}) for each in located[:-1]]
    subjects.assign(images=[*images, subjects["images"].iloc[-1]]).to_parquet(path)
    comments = pd.read_parquet(path := "results/sky/explore/comments.parquet")
    pd.concat([comments, comments.assign(body=HOSTILE)]).to_parquet(path)
    with serving() as address:
        page.goto(address + "#mode=search")
        expect(page.locator("#empty")).to_contain_text("Search by words")
        page.keyboard.type("/two lobes and no core\n")
        found = person.shown()
        assert {true_tag(each) for each in found[:3]} == {"double"}
        expect(tile(page, found[0])).to_contain_text("two lobes and no core")
        page.keyboard.press("Enter")
        expect(page.locator(".match")).to_have_text("two lobes and no core")
        expect(page.locator(".comment").last).to_have_text(HOSTILE)
        row, links = int(found[0]) - 1000, page.locator("aside").get_by_role
        expect(links("link", name="Open in Talk")).to_have_attribute("href", f"https://talk.invalid/{found[0]}")
        expect(links("link", name="Aladin")).to_have_attribute("href", re.compile(f"target={150 + row / 7:.5f}%20"))
        expect(page.locator("aside dl > *")).to_have_text(["id", found[0], "flux", f"{row / 4:g}", "field", "Abell 85"])
        expect(bar := page.locator(".scale-bar")).to_have_text("1′")
        assert bar.bounding_box()["width"] == pytest.approx(page.locator("#stage").bounding_box()["height"] / 3, abs=1)
        page.keyboard.press("s")
        expect(page.locator("#stage img[src*='stretch=linear']")).to_have_js_property("naturalWidth", 32)
