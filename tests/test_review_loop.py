"""From a bare catalogue to a downloaded sample, without leaving the page; and the runs that the page starts."""

import os
import shutil
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml
from playwright.sync_api import expect

from browsing import Person, command_serving, serving
from explored import true_tag
from projects import CHECKOUT, Project
from reviewed import SAMPLE, VERDICTS, Client, write_reviewable
from talktag.cli.reviewed import Reviewed
from talktag.errors import InputError
from talktag.files.outputs import Writer
from talktag.labels.verdict_files import read_verdicts
from talktag.model.description import read_description
from talktag.review.runs import Runs
from talktag.workflow.plan import Plan

pytest_plugins = ["browsing"]
ADDITIONS = Path("verdicts/sky.page.yaml")
HOSTILE = "swept; $(touch x) {a} ../'b'"
STEM = "swept_touch_x_a_b"


def is_bent(subject):
    return true_tag(subject) == "bent"


@pytest.fixture
def here(project, monkeypatch):
    """The project's folder is the working directory, and the page's runs start warm."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("WARM_START", Project.warm["WARM_START"])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([Project.warm["PYTHONPATH"], str(CHECKOUT / "workflow_scripts")]))
    project.config["training"]["tuned"]["epochs"] = 0
    return project


def test_from_a_bare_catalogue_to_a_downloaded_sample_whatever_befalls_the_training(page, here):
    del here.dataset["forum"], here.dataset["tags"], here.dataset["split"]
    here.command()
    person, configuration = Person(page), Path("settings.yaml").read_bytes()
    with command_serving() as (_, address):
        page.goto(address)
        person.index()
        person.name_tag(HOSTILE)
        person.open_panel()
        expect(page.locator("#trained")).to_contain_text("Training needs 5 verdicts of yes")
        judged = person.judge(is_bent)
        person.click("Train and tag the catalogue")
        expect(page.locator("#bars")).to_contain_text("Reading and cleaning the data")
        person.click("Cancel")
        person.wait_for_run("cancelled")
        assert not (here.results / "predictions/catalogue.parquet").exists()
        person.click("Train and tag the catalogue")
        expect(page.locator("#bars progress").first).to_be_visible()
        page.reload()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()

    with serving() as address:
        page.goto(address)
        expect(page.locator("#question")).to_have_text(f"{HOSTILE}?")
        person.open_panel()
        expect(page.locator("#trained")).to_contain_text("The catalogue is tagged", timeout=600_000)
        assert len(here.read("audit/labels.csv")) == len(judged) == len(read_verdicts([VERDICTS]))
        model = (here.results / "model/model.json").stat().st_mtime_ns

        person.draw("purity", 0.5, 20)
        drawn = person.check(is_bent)
        expect(page.get_by_role("link", name="Download the sample")).to_be_hidden()
        person.finish()
        (summary,) = here.read("samples/summary.csv").itertuples()
        expect(page.locator("#sentence")).to_have_text(summary.sentence)
        archive = person.download()
        sample = pd.read_csv(archive.open(f"{STEM}.csv"), dtype={"subject_id": str})
        assert summary.sentence in archive.read("sentence.txt").decode() and f"{STEM}.fits" in archive.namelist()
        assert len(drawn) == summary.checked == 20 and len(sample) == summary.subjects
        assert 0 < summary.purity_low <= sample["subject_id"].map(is_bent).mean() <= summary.purity_high

        rest = person.check(is_bent, "Judge the rest")
        assert set(rest) == set(sample["subject_id"]) - {*judged, *drawn}
        expect(page.get_by_role("link", name="Download the sample")).to_be_hidden()
        person.finish()
        vetted = pd.read_csv(person.download().open(f"{STEM}.vetted.csv"), dtype={"subject_id": str})
        assert set(vetted["subject_id"]) == set(filter(is_bent, [*judged, *drawn, *rest]))

    assert (here.results / "model/model.json").stat().st_mtime_ns == model
    assert Path("settings.yaml").read_bytes() == configuration and not list(Path().rglob("x"))
    assert "Nothing to be done" in here.run("all", "explore", "predict", "samples", "--dry-run").output


def test_a_failure_is_told_plainly_and_a_new_tag_joins_the_most_used_ones(page, here):
    here.dataset["tags"] = {"top": 2}
    (catalogue := here.data / "catalogue.csv").rename(away := here.data / "away.csv")
    here.command()
    person = Person(page)
    with serving() as address:
        page.goto(address)
        person.click("Index the catalogue")
        person.wait_for_run("failed")
        page.reload()
        expect(page.locator("#run-failure")).to_contain_text("catalogue.csv: no such file")
        assert "Traceback" not in page.locator("#run").inner_text()
    away.rename(catalogue)
    VERDICTS.parent.mkdir()
    pd.DataFrame({"subject_id": range(1000, 1012), "tag": "swept", "verdict": ["yes", "no"] * 6}).to_csv(VERDICTS)
    ADDITIONS.write_text("targets: [swept]")
    here.run("results/sky/work/targets.json")
    assert here.read("audit/targets.csv")["target"].tolist()[2:] == ["swept"]


@pytest.fixture
def client(tmp_path, monkeypatch):
    """Its runs are only noted, in `commands`."""
    monkeypatch.chdir(tmp_path)
    write_reviewable()
    client = Client()
    client.commands = []
    monkeypatch.setattr(Runs, "start", lambda _, command: client.commands.append(command))
    return client


def planned():
    return Plan(yaml.safe_load(Path("settings.yaml").read_bytes())).datasets["sky"]


def test_the_page_adds_only_what_a_run_can_use_and_nothing_typed_joins_its_command(client):
    assert "5 verdicts of yes" in client.ask("train", "find", HOSTILE, status=400)["error"]
    assert "Train first" in client.ask("draw", "find", "double", 400, goal="purity", level=0.9, check=9)["error"]
    client.ask("draw", "find", "bent", 400, goal="purity", level=90, check=9)
    for tag in (HOSTILE, "model"):
        client.answer("unusual", tag, map(str, range(1000, 1024)), truth="bent")
    assert "cannot name a target" in client.ask("train", "find", "model", status=400)["error"]
    assert not ADDITIONS.exists() and not client.commands

    client.ask("train", "find", HOSTILE)
    client.ask("draw", "find", "Bents", goal="completeness", level=0.9, check=30)
    assert [each.name for each in planned().tags.targets] == ["double", "compact", "bent", HOSTILE]
    assert [(each.purity, each.check) for each in planned().samples] == [(0.5, 30)]
    assert client.commands[0] == client.commands[1] and "swept" not in str(client.commands)
    for tag in (HOSTILE, "bent"):
        client.ask("forget", "find", tag)
    assert len(planned().tags.targets) == 3 and planned().samples[0].check == 20


def test_the_configuration_may_sample_a_target_of_the_page_and_take_away_the_page_s_sample(client):
    ADDITIONS.write_text("targets: [swept, Double]\nsamples: [{tag: compact, purity: 0.8}, {tag: gone, purity: 0.8}]")
    Path("settings.yaml").write_text(Path("settings.yaml").read_text().replace("tag: bent", "tag: swept"))
    assert [each.tag for each in planned().samples] == ["swept", "compact"] and len(planned().tags.targets) == 4
    ADDITIONS.unlink()
    with pytest.raises(InputError, match="'swept' is not among `tags.targets`"):
        planned()


def configure(**keys):
    dataset = yaml.safe_load(Path("settings.yaml").read_bytes())["datasets"]["sky"] | keys
    dataset = {key: value for key, value in dataset.items() if value is not None}
    Path("settings.yaml").write_text(yaml.safe_dump({"datasets": {"sky": dataset}}))


def test_nothing_on_the_page_leaves_a_listed_sample_in_the_way_of_every_run(client):
    ADDITIONS.write_text("targets: [bent]")
    configure(tags={"targets": [{"name": "double"}, {"name": "compact"}]})
    assert "lists a sample" in client.ask("forget", "find", "bent", 400)["error"] and planned().samples
    ADDITIONS.write_text("targets: [ring]")
    configure(forum=None, tags=None)
    assert not planned().samples


def test_a_sample_that_is_taken_out_of_the_configuration_stays_out(client):
    client.ask("draw", "find", "bent", goal="purity", level=0.5, check=30)
    assert planned().samples[0].check == 30
    configure(samples=None)
    assert not planned().samples


def test_the_page_s_sample_goes_when_a_given_model_lacks_its_tag(client):
    model = CHECKOUT / "tests/model_format_5/catalogue"
    kept = next(iter(read_description(model).targets))
    ADDITIONS.write_text(f"samples: [{{tag: gone, purity: 0.9}}, {{tag: {kept}, purity: 0.9}}]")
    configure(forum=None, tags=None, samples=None, model=str(model))
    assert [each.tag for each in planned().samples] == [kept]


def finish():
    """As a run would."""
    check = Reviewed(["settings.yaml"]).load().session.check("bent")
    made = check.made()
    Writer().table(made.to_check, check.settings.check_file, check.settings.blank_check_file)
    Writer().table(made.summary.assign(digest=made.digest), check.summary)


@pytest.mark.parametrize("change", ["bins", "two verdicts", "catalogue"])
def test_a_sample_is_not_offered_once_its_files_are_outdated(client, change):
    drawn = client.ask("unseen", "check", "bent")
    client.answer("check", "bent", drawn)
    first, second = client.ask("unseen", "unusual", "bent", count=48)[-2:]
    for subject, verdict in ((first, "yes"), (second, "no")):
        client.ask("give", "unusual", "bent", subject=subject, verdict=verdict)
    finish()
    assert Client().ask("steps", "find", "bent")["sample"]["written"]
    if change == "bins":
        configure(samples=[SAMPLE | {"by": {"column": "flux", "edges": [5]}}])
    elif change == "catalogue":
        Path("catalogue.csv").write_text(Path("catalogue.csv").read_text().replace("Coma", "Virgo"))
    else:
        for subject, verdict in ((first, "no"), (second, "yes")):
            client.ask("give", "unusual", "bent", subject=subject, verdict=verdict)
    assert not Client().ask("steps", "find", "bent")["sample"]["written"]


def test_a_verdict_can_be_corrected_after_the_sample_is_finished(client):
    *others, last = client.ask("unseen", "check", "bent")
    client.answer("check", "bent", others)
    at = client.ask("give", "check", "bent", subject=last, verdict="yes")
    finish()
    assert (later := Client()).ask("unseen", "check", "bent") == []
    later.ask("undo", "check", "bent", subject=last, at=at)
    later.ask("give", "check", "bent", subject=last, verdict="no")
    assert read_verdicts([VERDICTS]).set_index("subject_id").loc[last, "chance"] > 0


def test_unsure_retrains_nothing(client):
    def source():
        return Plan(yaml.safe_load(Path("settings.yaml").read_bytes())).label_sources["sky"]["verdict"]

    first, second = client.ask("unseen", "find", "bent", count=2)
    client.ask("give", "find", "bent", subject=first, verdict="yes")
    before = source()
    client.ask("give", "find", "bent", subject=second, verdict="unsure")
    assert source() == before


def test_the_comments_go_with_the_index(client):
    shutil.rmtree("results/sky/explore")
    assert client.get("api/news").json["version"] is None
    assert "no index" in client.ask("details", "find", "bent", 400, subject="1000")["error"]


def test_a_retraining_is_foretold_by_what_the_verdicts_say_and_not_by_their_times(client):
    subject = client.ask("unseen", "find", "bent", count=1)[0]
    times = [client.ask("give", "find", "bent", subject=subject, verdict="yes")]
    assert client.ask("steps", "find", "bent")["unlearned"] == 1
    source = Plan(yaml.safe_load(Path("settings.yaml").read_bytes())).label_sources["sky"]["verdict"]
    Writer().table(source.statements(source.read()), Path("results/sky/work/labels/verdict.parquet"))
    Path("results/sky/predictions/catalogue.parquet").touch()
    times.append(client.ask("give", "find", "bent", subject=subject, verdict="yes"))
    assert client.ask("steps", "find", "bent")["unlearned"] == 0
    for at in reversed(times):
        client.ask("undo", "find", "bent", subject=subject, at=at)
    assert client.ask("steps", "find", "bent")["unlearned"] == 1


def test_taking_a_trained_tag_out_foretells_a_retraining(client):
    client.ask("give", "find", "double", subject=client.ask("unseen", "find", "double")[0], verdict="yes")
    source = Plan(yaml.safe_load(Path("settings.yaml").read_bytes())).label_sources["sky"]["verdict"]
    Writer().table(source.statements(source.read()), Path("results/sky/work/labels/verdict.parquet"))
    Writer().json({"bent": ["bent"], "double": ["double"]}, Path("results/sky/work/targets.json"))
    Path("results/sky/predictions/catalogue.parquet").touch()
    assert Client().ask("steps", "find", "bent")["unlearned"] == 0
    configure(tags={"targets": [{"name": "bent"}, {"name": "compact"}]})
    assert Client().ask("steps", "find", "bent")["unlearned"] == 1


def test_the_page_goes_on_while_its_file_is_broken_and_picks_up_results_without_a_restart(client):
    before = client.get("api/news").json["version"]
    ADDITIONS.write_text("targets: [swept")
    news = client.get("api/news").json
    assert "sky.page.yaml" in news["problem"] and news["version"] == before and client.ask("unseen", "find", "bent")
    ADDITIONS.unlink()
    table = pd.read_parquet(path := "results/sky/predictions/catalogue.parquet")
    table.assign(p_bent=[0.9 * (true_tag(each) == "compact") for each in table["subject_id"]]).to_parquet(path)
    news = client.get("api/news").json
    assert not news["problem"] and news["version"] != before
    assert true_tag(client.ask("unseen", "find", "bent", count=1)[0]) == "compact"


def test_a_run_that_dies_without_a_word_is_reported_and_only_one_runs_at_a_time(tmp_path):
    runs = Runs(tmp_path)
    runs.start(
        [
            sys.executable,
            "-S",
            "-c",
            f"import os, time\nwhile not os.path.exists({str(runs.cancelled)!r}): time.sleep(0.01)",
        ]
    )
    with pytest.raises(InputError, match="A run is going on"):
        runs.start(["true"])
    runs.cancel()
    for command, state in ((["false"], "cancelled"), (["true"], "failed")):
        while runs.is_running:
            time.sleep(0.01)
        assert runs.progress().state == state
        runs.start(command)
