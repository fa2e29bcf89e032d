"""The tutorials, with their commands and code taken from the pages. Only the encoders differ: they are tiny."""

import os
import re
import shlex
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
import yaml
from astropy.table import Table

import talktag
from browsing import Person
from projects import CHECKOUT, Project, base_config
from talktag.cli.main import TARGETS, main

pytest_plugins = ["browsing"]


def bash(commands):
    python = shlex.join([sys.executable, "-c", "from talktag.cli.main import main; main()"])
    return ["bash", "-ec", re.sub(r"(?m)^talktag ", f"{python} ", commands)]


class Reader:
    """Does what a page says, in an empty folder."""

    def __init__(self, folder, encoders):
        self.folder, self.names, self.shown = folder, {}, ""
        self.tiny = {key: value for key, value in base_config(encoders).items() if key in ("encoders", "training")}

    def follow(self, page):
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (CHECKOUT / "docs" / page).read_text()):
            getattr(self, language)(block)

    def sh(self, block):
        done = subprocess.run(bash(block), cwd=self.folder, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr
        self.shown += done.stdout

    def yaml(self, block):
        with (self.folder / "talktag.yaml").open("a") as file:
            file.write(block)

    def python(self, block):
        exec(block, self.names)


@pytest.fixture
def reader(tmp_path, encoders, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARM_START", Project.warm["WARM_START"])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([Project.warm["PYTHONPATH"], str(CHECKOUT / "workflow_scripts")]))
    return Reader(tmp_path, encoders)


def test_from_an_export_to_a_consensus_and_a_digest(reader):
    reader.follow("tutorial-digest.md")
    assert "1001,T0,What shape is the source?,Triple,7,8," in reader.shown
    consensus, truth = pd.read_csv("results/project/audit/consensus.csv"), pd.read_csv("example/truth.csv")
    assert (consensus["answer"].str.lower() == truth["shape"]).mean() > 0.9 and consensus["simulated"].all()
    bent = pd.read_csv("results/project/digest/subjects.csv").query("tag == 'bent'").set_index("subject_id")
    assert bent["volunteers"][1283] == 2 and pd.isna(bent["known"][1283]) and bent["known"].notna().any()
    assert "1283" in (reader.folder / "results/project/digest.html").read_text().partition("Agreed, and not known")[2]


def test_from_a_catalogue_to_a_certified_sample(reader, page):
    text = (CHECKOUT / "docs/tutorial-sample.md").read_text()
    *first, review = re.search(r"(?s)```sh\n(.*?)```", text)[1].splitlines()
    reader.sh("\n".join(first))
    reader.yaml(yaml.safe_dump(reader.tiny))
    truth = pd.read_csv("example/truth.csv", dtype=str)
    is_bent = set(truth["subject_id"][truth["shape"] == "bent"]).__contains__
    unusual, found, purity, checks = re.search(
        r"(?s)about (\d+) so.*Judge (\d+) more.*of (\S+) with (\d+)", text
    ).groups()
    controls = "".join(path.read_text() for path in CHECKOUT.glob("workflow_scripts/talktag/review/static/*"))
    assert not [name for name in re.findall(r"\*\*(.*?)\*\*", text) if name not in controls]
    person = Person(page)

    with subprocess.Popen(bash(review), stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(line for line in server.stdout if "http://" in line).strip())
            person.index()
            person.name_tag("bent")
            for mode, count in (("Unusual", unusual), ("Find", found)):
                person.click(mode)
                person.judge(is_bent, int(count))
            person.train()
            person.draw("purity", purity, checks)
            person.check(is_bent)
            person.finish()
            sample = pd.read_csv(person.download().open("bent.csv"), dtype=str)["subject_id"]
        finally:
            server.kill()
    assert pd.read_csv("results/project/samples/summary.csv")["status"][0].startswith("certified")
    assert len(sample) > 50 and sample.map(is_bent).mean() > float(purity) - 0.05


def test_a_model_in_a_notebook(reader, monkeypatch):
    tiny = {"encoders": reader.tiny["encoders"]["tuned"], **reader.tiny["training"]["tuned"]}
    monkeypatch.setattr(talktag, "train", partial(talktag.train, **tiny))
    reader.follow("tutorial-notebook.md")
    assert reader.names["scores"]["support"].sum() == 100
    tags = Table.read("tags.fits").to_pandas()
    is_bent = (reader.names["truth"]["shape"] == "bent").to_numpy()
    assert tags["simulated"].all() and tags["p_bent"][is_bent].mean() > 0.7 > 0.2 > tags["p_bent"][~is_bent].mean()


def test_the_example_replaces_nothing(tmp_path):
    with pytest.raises(SystemExit, match="is already there"):
        main(["example", str(tmp_path)])


def test_every_link_in_the_manual_leads_somewhere_and_the_readme_lists_every_page():
    pages = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *CHECKOUT.glob("docs/*.md")]
    for page in pages:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            assert (linked := page.parent / file if file else page).exists(), (page.name, file)
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if heading else [""]
            assert heading in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles], page.name
    assert not [page.name for page in pages[2:] if f"(docs/{page.name})" not in pages[0].read_text()]


def test_the_help_and_the_manual_list_every_target(capsys):
    rules = (CHECKOUT / "rules/targets.smk").read_text() + (CHECKOUT / "Snakefile").read_text()
    assert sorted(TARGETS) == sorted(re.findall(r"^rule (\w+):", rules, re.M))
    with pytest.raises(SystemExit):
        main(["--help"])
    assert set(TARGETS) <= set(re.findall(r"^ +(\w+)  +\w", capsys.readouterr().out, re.M))
    assert set(TARGETS) <= set(re.findall(r"`(\w+)`", (CHECKOUT / "docs/outputs.md").read_text().split("\n## ")[0]))
