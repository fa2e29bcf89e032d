"""A mistake gives one line on the terminal, before any heavy work."""

import pytest
import torch


def truncate(project):
    path = project.data / "comments.json"
    path.write_bytes(path.read_bytes()[:5000])


MISTAKES = {
    "unknown key": (lambda p: p.config.update(shard=2), "unknown key 'shard'. Did you mean 'shards'?"),
    "missing file": (lambda p: p.dataset["forum"].update(comments="talk.json"), "my data/talk.json: no such file"),
    "missing column": (
        lambda p: p.dataset["catalogue"].update(id="zid"),
        "no column 'zid'. Its columns are 'id', 'RA'",
    ),
    "truncated dump": (truncate, "comments.json: is truncated"),
    "no id in common": (
        lambda p: p.dataset["catalogue"].update(id="Dec"),
        "('1000', '1001', '1002') and the catalogue ('-14.",
    ),
    "too few subjects": (lambda p: p.dataset["split"].update(test=0.99), "too few subjects"),
    "wrong image path": (lambda p: p.dataset["images"][0].update(path="{id}.png"), "is my data/1000.png (missing)"),
    "an edited result as input": (
        lambda p: p.dataset["tags"].update(corrections="../results/sky/audit/tags.csv"),
        "is in results/sky, where a run overwrites it",
    ),
    "unknown subject": (lambda p: p.dataset.update(predict={"like": [5]}), "the catalogue has no subject '5'"),
    "no such model": (
        lambda p: p.config["encoders"]["tuned"].update(text="a/b/c"),
        "'a/b/c' is not on this disk and cannot",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_one_clear_line(project, name):
    change, message = MISTAKES[name]
    change(project)
    run = project.run("predict", cores=1, check=False)
    assert message in run.error and not {"embed_shard", "fit_learner", "fine_tune"} & set(run.jobs)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu(project):
    project.config["device"] = "cuda"
    assert "device: cuda was asked for" in project.run("results/sky/embeddings/paper/radio.parquet", check=False).error


def test_a_tag_with_an_accent_is_written_in_an_ascii_locale(project):
    project.dataset["tags"]["targets"][2] = {"name": "courbé", "from": ["bent"]}
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.run("results/sky/audit/pins.yaml", env=ascii_only)
    assert "name: courbé" in (project.results / "audit/pins.yaml").read_text(encoding="utf-8")
