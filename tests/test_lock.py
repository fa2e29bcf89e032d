"""What later runs hold fixed, and what they clear away."""

import json
import shutil

import pytest
import yaml

from projects import Project, assert_same, write_data
from talktag.dataset.lock import Lock
from talktag.errors import InputError

SPLIT = "results/sky/dataset.parquet"
# As talktag 0.1.0 wrote it.
LOCKLESS_PINS = """# To pin these targets and test subjects, replace `split` and `tags` of `sky` by:
    split:
      by: id
      test_from: '1060'
      validation_from: '1050'
    tags:
      targets:
      - name: double
      - name: bent
"""
LOCK_FORMAT_1 = """format: 1
split:
  settings: {test: 0.2}
  cuts: {test_from: '1093', validation_from: '1078'}
  test: ['007', '1093']
targets:
  settings: {top: 2}
  names: [compact, 'no']
encoders: {timm/resnet18.a1_in1k: 491b427b45c94c7fb0e78b5474cc919aff584bbf}
"""


def in_test(project):
    return set(project.read("dataset.parquet").query("split == 'test'")["subject_id"])


def targets(project):
    return list(json.loads((project.results / "work/targets.json").read_bytes()))


def newer_export(project):
    """Twice the subjects, and among the new ones a new tag is the most used."""
    shutil.rmtree(project.data)
    write_data(project.data, subjects=240)
    comments = json.loads((project.data / "comments.json").read_bytes())
    for comment in comments:
        comment["comment_body"] += " #newcomer" * ((comment["comment_focus_id"] or 0) >= 1120)
    (project.data / "comments.json").write_text(json.dumps(comments))


def test_a_newer_export_keeps_test_subjects_and_targets_until_the_lock_is_deleted(project, tmp_path):
    project.dataset["tags"] = {"top": 2}
    project.run(SPLIT)
    before, chosen = in_test(project), targets(project)
    assert not project.run(SPLIT).jobs
    newer_export(project)
    assert "has outgrown" in project.run(SPLIT, "results/sky/audit/funnel.csv").output
    assert before < in_test(project) and targets(project) == chosen

    clean = project.fresh_copy(tmp_path / "clean")
    clean.results.mkdir(parents=True)
    shutil.copy(project.results / "lock.yaml", clean.results)
    clean.run(SPLIT)
    assert_same(clean.tables(), project.tables())

    (project.results / "lock.yaml").unlink()
    project.run(SPLIT)
    assert not before & in_test(project) and targets(project)[0] == "newcomer"


def test_results_from_before_locks_give_the_first_lock(project):
    project.dataset["tags"] = {"top": 2}
    for name, text in {
        "sky/audit/pins.yaml": LOCKLESS_PINS,
        "encoders/a.json": '{"name": "a/b", "revision": "c0ffee"}',
    }.items():
        (path := project.folder / "results" / name).parent.mkdir(parents=True)
        path.write_text(text)
    project.run(SPLIT)
    assert min(in_test(project)) == "1060" and targets(project) == ["double", "bent"]
    assert yaml.safe_load((project.results / "lock.yaml").read_bytes())["encoders"] == {"a/b": "c0ffee"}
    assert not project.run(SPLIT).jobs


def test_a_hub_model_keeps_the_revision_that_it_was_first_fetched_at(project, encoders):
    def fetched(newest):
        hub = f"""
import pathlib, shutil
files = {str(encoders / "text")!r}
from talktag.machine import checkpoints
def from_hub(name, revision):
    return shutil.copytree(files, pathlib.Path(revision or {newest!r}), dirs_exist_ok=True)
checkpoints._from_hub = from_hub
"""
        project.run(
            "results/sky/embeddings/paper/text.parquet",
            "--forcerun",
            "fetch_encoder",
            env=project.warm | {"BEFORE_EACH_SCRIPT": hub},
        )
        return [json.loads(path.read_bytes())["revision"] for path in project.results.glob("work/encoders/*")]

    project.config["encoders"]["paper"]["text"] = "simulated/model"
    assert fetched("first") == fetched("second") == ["first"]


def test_a_lock_of_format_1_opens_whole_and_a_damaged_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (lock := Lock("sky")).path.parent.mkdir(parents=True)
    lock.path.write_text(LOCK_FORMAT_1)
    held = lock.read()
    assert (held.split.test, held.split.settings.test, held.targets.names) == (["007", "1093"], 0.2, ["compact", "no"])
    lock.hold(encoders=held.encoders | {"a/b": "1"})
    assert lock.read() == held.model_copy(update={"encoders": held.encoders | {"a/b": "1"}})
    lock.path.write_text(LOCK_FORMAT_1[:70])
    with pytest.raises(InputError, match="lock.yaml: is damaged"):
        lock.read()


def test_a_target_that_no_training_subject_has_is_pointed_out(project):
    comments = project.data / "comments.json"
    comments.write_text(
        comments.read_text().replace('#double", "comment_focus_id": 1108', '#late", "comment_focus_id": 1108')
    )
    project.dataset["tags"]["targets"].append({"name": "late"})
    assert "No training subject has 'late'" in project.run("results/sky/audit/funnel.csv").output


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_outdated_results_are_moved_away_and_text_that_is_no_longer_used_is_deleted(tmp_path, encoders):
    project = Project.create(tmp_path, encoders)
    project.dataset["forum"] = {"comments": "comments.json", "boards": "all"}
    project.config["training"]["tuned"]["epochs"] = 0
    project.run("all", "predict")
    (project.results / "tables/my notes.txt").write_text("mine")
    made = files_in(project.results)
    assert not project.run("audit").jobs and files_in(project.results) == made

    project.config["recipes"] = ["paper"]
    assert not project.run("train").jobs
    (first,) = (project.results / "outdated").iterdir()
    left = {name for name in files_in(project.results) if not name.startswith("outdated")}
    assert not [name for name in left if "tuned" in name or name.startswith(("predictions", "model/", "report"))]
    assert {name for name in made if name.startswith(("model", "scores", "predictions", "report"))} <= left | files_in(
        first
    )
    assert {"models/paper/image/model.json", "audit/tags.csv", "tables/my notes.txt", "lock.yaml"} <= left

    def quoting():
        paths = [path for path in project.results.rglob("*.parquet") if "outdated" not in path.parts]
        return [path for path in paths if "privateboardsecret" in project.read(path).to_csv()]

    assert project.results / "text/paper.parquet" in quoting()
    project.dataset["forum"]["boards"] = ["Notes"]
    project.run("results/sky/audit/boards.csv")
    everything = files_in(project.results)
    assert not quoting() and not [
        name for name in everything if "/text/paper" in name or "report" in name or "topics/" in name
    ]
    assert sum(name.endswith("weights.safetensors") for name in everything) == 8
