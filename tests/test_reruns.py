"""A change reruns what depends on it and nothing else, and ends where a clean run does."""

import os
import shutil
from collections import Counter

import pytest

from projects import CHECKOUT, Project, assert_same, picture

TARGET = "results/sky/tables/summary.csv"
LEARNING = {"fit_learner": 4, "fuse_model": 4, "evaluate": 1}
SPLITTING = LEARNING | {"split_subjects": 1, "score_baseline": 2}
NEW_IMAGE = SPLITTING | {"check_images": 1, "embed_shard": 1, "gather_embeddings": 1}


def own_copy(project):
    """Of the workflow, to change."""
    project.workflow = project.folder.with_name("workflow")
    for name in ("rules", "workflow_scripts", "profiles", "envs"):
        shutil.copytree(CHECKOUT / name, project.workflow / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CHECKOUT / name, project.workflow)
    return project.workflow


def edit(module, old, new):
    def change(project):
        path = own_copy(project) / "workflow_scripts/talktag" / module
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return change


def save_image(project, subject, image):
    """In a folder of links, so that the other files stay as they are, and the finished run's own too."""
    finished = project.data.resolve()
    project.data.unlink()
    shutil.copytree(finished, project.data, copy_function=os.symlink, ignore=shutil.ignore_patterns(f"{subject}.png"))
    image.save(path := project.data / f"images/{subject}.png")
    older = (finished / "images/1000.png").stat()
    os.utime(path, ns=(older.st_atime_ns, older.st_mtime_ns))


def upgrade(package):
    def change(project):
        (record := own_copy(project) / f"workflow_scripts/{package}-99.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 99\n")

    return change


def reorder(value):
    return {key: reorder(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


# With each change are the jobs that must run, and how many inputs are newly encoded.
CASES = {
    "another --cores": (lambda p: None, {}, 0),
    "reordered keys": (lambda p: setattr(p, "config", reorder(p.config)), {}, 0),
    "another device": (lambda p: p.config.update(device="cpu"), {}, 0),
    "the hardware module": (edit("machine/hardware.py", "was asked for", "was requested"), {}, 0),
    "a comment in the code": (edit("learners/perceptron.py", "The paper's classifier", "A classifier"), {}, 0),
    "another learner's code": (edit("learners/words.py", "100_000", "90_000"), {}, 0),
    "a tag merge": (
        lambda p: p.dataset["tags"]["targets"][2].update({"from": ["odd"]}),
        NEW_IMAGE | {"clean_tags": 1, "label_subjects": 1, "list_images": 1, "embed_shard": 2, "gather_embeddings": 2},
        0,
    ),
    "the split": (lambda p: p.dataset["split"].update(test=0.3), SPLITTING, 0),
    "two swapped values": (lambda p: p.dataset["split"].update(test=0.15, validation=0.2), SPLITTING, 0),
    "a training setting": (lambda p: p.config["training"]["paper"].update(chains=3), dict.fromkeys(LEARNING, 1), 0),
    "the metrics module": (edit("evaluation/metrics.py", "specificity) / 2", "specificity) / 4"), {"evaluate": 1}, 0),
    "the text module": (
        edit("dataset/text.py", "token.lemma_.lower()", "token.lemma_.replace('blob', 'dot')"),
        {"prepare_text": 2, "embed_shard": 1, "gather_embeddings": 1, "score_baseline": 1}
        | {"fit_learner": 3, "fuse_model": 3, "evaluate": 1},
        2,
    ),
    "an image replaced, keeping its time": (lambda p: save_image(p, 1000, picture("bent", 999)), NEW_IMAGE, 1),
    "an image added": (lambda p: save_image(p, 1004, picture("double", 4)), NEW_IMAGE, 1),
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("reruns")
    project = Project.create(folder / "project", encoders, recipes=["paper"])
    (project.data / "images/1004.png").unlink()
    project.run(TARGET)
    return project


@pytest.fixture
def project(finished, tmp_path):
    """Each case starts from the same finished run. Users' files count by their change time, so they stay in place."""
    folder = tmp_path / "project"
    shutil.copytree(finished.folder, folder, ignore=shutil.ignore_patterns("my data"))
    (folder / "my data").symlink_to(finished.data)
    return Project(folder, finished.config)


@pytest.mark.parametrize("name", CASES)
def test_rerun(project, name, tmp_path):
    change, jobs, newly_encoded = CASES[name]
    encoded, before = project.encoded(), project.tables()
    change(project)
    assert project.run(TARGET, cores=1).jobs == Counter(jobs)
    assert project.encoded() - encoded == newly_encoded
    if jobs:
        assert not project.run(TARGET).jobs
        (clean := project.fresh_copy(tmp_path / "clean")).run(TARGET)
        assert_same(project.tables(), clean.tables())
        with pytest.raises(AssertionError):
            assert_same(project.tables(), before)


def test_an_upgraded_package_reruns_the_jobs_that_use_it(project):
    upgrade("scikit_learn")(project)
    assert project.run(TARGET, "--dry-run").jobs.keys() == {"fuse_model", "evaluate"}


def test_what_a_method_makes_of_a_setting_counts_as_code(project):
    edit("settings/training.py", "update=found", "update=dict(found)")(project)
    assert "fit_learner" in project.run(TARGET, "--dry-run").jobs


def test_a_changed_setting_is_noticed_after_snakemakes_records_are_deleted(tmp_path, encoders):
    project = Project.create(tmp_path, encoders)
    project.run("results/sky/audit/funnel.csv")
    before = project.read("audit/funnel.csv").set_index("step")["subjects"]
    shutil.rmtree(tmp_path / ".snakemake")
    project.dataset["split"]["test"] = 0.4
    project.run("results/sky/audit/funnel.csv")
    assert (before["test"], project.read("audit/funnel.csv").set_index("step")["subjects"]["test"]) == (18, 35)
    assert not project.run("results/sky/audit/funnel.csv").jobs
