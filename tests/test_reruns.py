"""A change reruns what depends on it and nothing else, and ends where a clean run does."""

import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from projects import CHECKOUT, Project, picture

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


def outputs(project):
    patterns = ("dataset.parquet", "text/*", "embeddings/*/*", "scores/*/*", "tables/*")
    names = sorted(str(path.relative_to(project.results)) for each in patterns for path in project.results.glob(each))
    return {name: project.read(name) for name in names}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, table in found.items():
        if "embedding" in table:
            np.testing.assert_allclose(np.stack(table["embedding"]), np.stack(expected[name]["embedding"]), atol=1e-5)
        else:
            pd.testing.assert_frame_equal(table, expected[name], atol=1e-4, obj=name)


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
    encoded, before = project.encoded(), outputs(project)
    change(project)
    with ThreadPoolExecutor() as pool:
        clean = project.fresh_copy(tmp_path)
        clean_run = pool.submit(clean.run, TARGET) if jobs else None
        assert project.run(TARGET, cores=1).jobs == Counter(jobs)
    assert project.encoded() - encoded == newly_encoded
    assert not project.run(TARGET).jobs
    if clean_run:
        clean_run.result()
        assert_same(outputs(project), outputs(clean))
        with pytest.raises(AssertionError):
            assert_same(outputs(project), before)
