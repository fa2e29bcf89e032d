"""A change reruns what depends on it and nothing else, and ends where a clean run does."""

import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from projects import CHECKOUT, Project, assert_same, picture

TARGET = "results/sky/tables/summary.csv"
LEARNING = {"fit_member": 4, "fuse_model": 4, "evaluate": 1}
SPLITTING = LEARNING | {"split_subjects": 1, "score_baseline": 2}
NEW_IMAGE = SPLITTING | {"image_manifest": 1, "embed_shard": 1, "gather_embeddings": 1}


def edit(module, old, new):
    def change(project):
        path = project.workflow / "workflow_scripts/talktag" / module
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return change


def replace_image_keeping_its_time(project):
    path = project.data / "images/1000.png"
    before = path.stat()
    picture("bent", 999).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def reorder(value):
    return {key: reorder(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


# Each change builds on those above it. With it are the jobs that must run, and how many inputs are newly encoded.
CASES = {
    "another --cores": (lambda p: None, {}, 0),
    "reordered keys": (lambda p: setattr(p, "config", reorder(p.config)), {}, 0),
    "another device": (lambda p: p.config.update(device="cpu"), {}, 0),
    "a tag merge": (
        lambda p: p.dataset["tags"]["targets"][2].update({"from": ["odd"]}),
        NEW_IMAGE | {"clean_tags": 1, "label_subjects": 1, "embed_shard": 2, "gather_embeddings": 2},
        0,
    ),
    "the split": (lambda p: p.dataset["split"].update(test=0.3), SPLITTING, 0),
    "two swapped values": (lambda p: p.dataset["split"].update(test=0.15, validation=0.3), SPLITTING, 0),
    "a training setting": (lambda p: p.config["training"]["paper"].update(chains=3), dict.fromkeys(LEARNING, 1), 0),
    "the metrics module": (edit("evaluation/metrics.py", "specificity) / 2", "specificity) / 4"), {"evaluate": 1}, 0),
    "the text module": (
        edit("text.py", "token.lemma_.lower()", "token.lemma_.replace('blob', 'dot')"),
        {"prepare_text": 2, "embed_shard": 1, "gather_embeddings": 1, "score_baseline": 1}
        | {"fit_member": 3, "fuse_model": 3, "evaluate": 1},
        2,
    ),
    "an image replaced in place": (replace_image_keeping_its_time, NEW_IMAGE, 1),
    "an image added": (lambda p: picture("double", 4).save(p.data / "images/1004.png"), NEW_IMAGE, 1),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("reruns")
    project = Project.create(folder / "project", encoders, recipes=["paper"])
    project.workflow = folder / "workflow"
    for name in ("rules", "workflow_scripts", "profiles", "envs"):
        shutil.copytree(CHECKOUT / name, project.workflow / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CHECKOUT / name, project.workflow)
    (project.data / "images/1004.png").unlink()
    project.run(TARGET)
    return project


@pytest.mark.parametrize("name", CASES)
def test_rerun(project, name, tmp_path):
    change, jobs, newly_encoded = CASES[name]
    encoded, before = project.encoded(), project.tables()
    change(project)
    with ThreadPoolExecutor() as pool:
        clean = project.fresh_copy(tmp_path)
        clean_run = pool.submit(clean.run, TARGET) if jobs else None
        assert project.run(TARGET, cores=1).jobs == Counter(jobs)
    assert project.encoded() - encoded == newly_encoded
    assert not project.run(TARGET).jobs
    if clean_run:
        clean_run.result()
        assert_same(project.tables(), clean.tables())
        with pytest.raises(AssertionError):
            assert_same(project.tables(), before)


def test_a_changed_setting_is_noticed_after_snakemakes_records_are_deleted(tmp_path, encoders):
    project = Project.create(tmp_path, encoders)
    project.run("results/sky/audit/funnel.csv")
    before = project.read("audit/funnel.csv").set_index("step")["subjects"]
    shutil.rmtree(tmp_path / ".snakemake")
    project.dataset["split"]["test"] = 0.4
    project.run("results/sky/audit/funnel.csv")
    assert (before["test"], project.read("audit/funnel.csv").set_index("step")["subjects"]["test"]) == (18, 35)
    assert not project.run("results/sky/audit/funnel.csv").jobs
