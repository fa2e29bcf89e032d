"""The review page in a real browser, and a person who uses it. A test file asks for it by `pytest_plugins`.

PYTEST_DONT_REWRITE
"""

import re
import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from talktag.cli.reviewed import Reviewed
from talktag.review.app import create_app
from talktag.review.live import Review

TOKEN = "the-token"
RUN_SECONDS = 900
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield page
    page.close()
    assert not problems


@contextmanager
def serving(configfile="settings.yaml", reviewer=""):
    """In a thread. Yields the page's address."""
    with closing(Review(Reviewed([configfile], reviewer=reviewer))) as review:
        server = make_server("127.0.0.1", 0, create_app(review, TOKEN), threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.port}/{TOKEN}/"
        finally:
            server.shutdown()


@contextmanager
def command_serving(configfile="settings.yaml", port=0):
    """`talktag review` itself, which is killed at the end. Yields its process and the address."""
    command = [sys.executable, "-c", "from talktag.cli.main import main; main()", "review", "--port", str(port)]
    with subprocess.Popen([*command, "--configfile", configfile], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(line for line in server.stdout if "http://" in line).strip()
        finally:
            server.kill()


class Person:
    def __init__(self, page):
        self.page = page

    def click(self, name):
        self.page.get_by_role("button", name=re.compile(rf"^(\w )?{name}( \w)?$")).click()

    def shown(self, where="#grid"):
        expect(self.page.locator(f"main[aria-busy=false] {where} .tile").first).to_be_visible()
        return self.page.locator(f"{where} .tile").evaluate_all("tiles => tiles.map(each => each.dataset.subject)")

    def press(self, keys, then="Saved"):
        for key in keys:
            self.page.keyboard.press(key)
        expect(self.page.get_by_role("status")).to_have_text(then)

    def name_tag(self, tag):
        self.page.get_by_label("Tag", exact=True).fill(tag)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#question")).to_have_text(f"{tag}?")

    def judge(self, is_yes, count=None):
        """The first subjects of a fresh grid, which it returns."""
        subjects = self.shown()[:count]
        self.press("y" if is_yes(each) else "n" for each in subjects)
        return subjects

    def open_panel(self):
        if not self.page.locator("#loop").is_visible():
            self.click("Train and sample")

    def wait_for_run(self, outcome="done"):
        run = self.page.locator("#run")
        expect(run).to_have_attribute("data-state", re.compile("done|failed|cancelled"), timeout=1000 * RUN_SECONDS)
        assert run.get_attribute("data-state") == outcome, run.inner_text()

    def index(self):
        self.click("Index the catalogue")
        self.wait_for_run()

    def train(self):
        self.open_panel()
        self.click("Train and tag the catalogue")
        self.wait_for_run()

    def draw(self, goal="purity", level=0.9, checks=150):
        self.open_panel()
        self.page.get_by_label("Goal").select_option(goal)
        self.page.get_by_label("At least").fill(str(level))
        self.page.get_by_label("Checks").fill(str(checks))
        self.click("Draw a sample")
        self.wait_for_run()

    def check(self, is_yes, button="Check the draw"):
        self.click(button)
        return self.judge(is_yes)

    def finish(self):
        self.click("Finish the sample")
        self.wait_for_run()

    def download(self):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name="Download the sample").click()
        return ZipFile(download.value.path())
