"""No run loses a model, a certified sample or a file of the user's."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from projects import CHECKOUT
from talktag.workflow import layout, outdated

FAIL = "import sys\nif 'make_sample' in sys.argv[0]: raise SystemExit('broken')"
KILL = "import os, sys\nif 'build_tagger' in sys.argv[0]: os.killpg(0, 9)"
OWN = [
    *(f"samples/for my paper.{suffix}" for suffix in ("csv", "fits", "png")),
    "predictions/subject_lists/mine.txt",
    "models/paper/my_copy/model.json",
    "text/mine.parquet",
    "work/labels/mine.parquet",
    "outdated/2020/audit/notes.txt",
]


def contents(folder, *patterns):
    paths = (path for each in patterns for path in folder.glob(each) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def folders_with(results, files):
    return [each for each in results.glob("outdated/*") if files.items() <= contents(each, "*/*").items()]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_killed_retraining_keeps_the_certified_sample_with_its_model_and_the_users_files(project):
    project.config |= {"recipes": ["paper"], "shards": 1}
    project.dataset["samples"] = [{"tag": "bent", "purity": 0.8, "check": 80}]
    project.run("samples")
    rows = project.read("samples/bent.check.csv")
    rows["verdict"] = np.where(rows["subject_id"].astype(int) % 4 == 2, "yes", "no")
    rows.to_csv(project.results / "samples/bent.check.csv", index=False)
    project.run("samples", "predict")
    assert project.read("samples/summary.csv")["status"][0].startswith("certified")
    quoted = contents(project.results, "model/*", "samples/bent.csv", "samples/bent.fits", "samples/summary.csv")
    own = [put(project.results / name, "mine") for name in OWN]
    for path in own:
        os.utime(path, (0, 0))
    put(project.results / "predictions/subject_lists/bent.txt", "1002\n")

    project.config["training"]["paper"]["epochs"] = 15
    killed = project.run("predict", check=False, env=project.warm | {"BEFORE_EACH_SCRIPT": KILL}, process_group=0)
    assert killed.failed and not (project.results / "model/model.json").exists()
    (folder,) = folders_with(project.results, quoted)
    assert f"with its model, in {folder.relative_to(project.folder)}" in killed.output
    assert (folder / "predictions/subject_lists/bent.txt").read_text() == "1002\n"

    assert "samples/summary.csv" in project.run("predict").output.partition("have gone to")[2]
    assert not (project.results / "samples/bent.fits").exists() and folders_with(project.results, quoted) == [folder]
    assert all(path.read_text() == "mine" for path in own)
    assert (project.results / "predictions/subject_lists/bent.txt").read_text() != "1002\n"


def test_a_failed_sample_job_keeps_the_earlier_files_with_the_given_model_that_made_them(project):
    shutil.copytree(CHECKOUT / "tests/model_format_1", project.folder, dirs_exist_ok=True)
    project.config["datasets"]["sky"] = {key: project.dataset[key] for key in ("root", "catalogue", "images")}
    project.dataset.update(model="../catalogue", samples=[{"tag": "bent", "purity": 0.8}])
    project.run("samples")
    summary = project.results / "work/samples/bent.parquet"
    pd.read_parquet(summary).assign(status="certified").to_parquet(summary)
    earlier, model = contents(project.results, "samples/bent.fits"), contents(project.folder / "catalogue", "*")

    with (project.folder / "catalogue/model.json").open("a") as replaced:
        replaced.write("\n")
    assert project.run("samples", check=False, env=project.warm | {"BEFORE_EACH_SCRIPT": FAIL}).failed
    (folder,) = folders_with(project.results, earlier)
    assert contents(folder / "given_model", "*") == model


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Stands in for a run that writes a model and a sample, or only one of them."""
    monkeypatch.chdir(tmp_path)
    patterns = [f"{layout.CATALOGUE_MODEL}/model.json", f"{layout.RESULTS}/samples/{{sample}}.fits"]
    model, sample, summary = (layout.at(each, "sky", sample="bent") for each in [*patterns, layout.SAMPLE_SUMMARY])

    def run(new_model=None, status=None, fails=False):
        results = outdated.Results("sky", [*patterns, layout.SAMPLE_SUMMARY], lambda path: False)
        results.before_replacing([model] * bool(new_model) + [sample, summary] * bool(status))
        if new_model and not fails:
            put(model, new_model)
        if status and not fails:
            put(sample, f"{status} by {model.read_text()}")
            summary.parent.mkdir(parents=True, exist_ok=True)
            pd.DataFrame({"status": [status]}).to_parquet(summary)

    run(None, "provisional", fails=True)  # which lists the results as ours
    return run


def kept(name):
    return [path.read_text() for path in sorted(layout.at(layout.OUTDATED, "sky").glob(f"*/{name}"))]


def test_certified_samples_stay_for_good_and_of_the_rest_the_last_three(rerun):
    earlier_release = put(layout.at(layout.OUTDATED, "sky") / "2020/model/model.json", "old")
    rerun("a", "certified")
    rerun("b", "provisional")
    rerun("c", "provisional")
    note = put(sorted(layout.at(layout.OUTDATED, "sky").iterdir())[-1] / "model/notes.txt", "mine")
    for model in "defg":
        for _ in range(4):
            rerun(model, "provisional", fails=True)
        rerun(model, "provisional")
    assert kept("model/model.json") == ["old", "a", "d", "e", "f"] and note.exists() and earlier_release.exists()
    assert kept("samples/bent.fits") == ["certified by a", *(f"provisional by {each}" for each in "def")]


def test_a_model_and_subject_lists_that_were_there_before_any_list_are_kept_for_good(rerun):
    rerun("a")
    layout.at(layout.MADE, "sky").unlink()
    lists = layout.at(layout.SUBJECT_LISTS, "sky").parent
    put(lists / ".snakemake_timestamp", ""), put(lists / "bent.txt", "mine")
    for model in "bcdef":
        rerun(model)
    assert kept("model/model.json") == [*"acde"] and kept("predictions/subject_lists/bent.txt") == ["mine"]


def test_certified_samples_of_one_model_share_its_copy(rerun):
    rerun("a", "certified")
    rerun(status="certified; again")
    rerun("b")
    first, second = layout.at(layout.OUTDATED, "sky").glob("*/model/model.json")
    assert first.samefile(second) and kept("samples/bent.fits") == ["certified by a", "certified; again by a"]


def test_a_sample_is_never_kept_with_a_later_model(rerun):
    rerun("a", "certified")
    rerun("b")
    os.utime(layout.at(layout.CATALOGUE_MODEL, "sky") / "model.json", (2**32, 2**32))
    rerun(status="provisional")
    assert kept("model/model.json") == ["a"] and kept("samples/bent.fits") == ["certified by a"]
