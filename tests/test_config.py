import subprocess

import pytest
import yaml

from projects import CHECKOUT, Run, base_config
from talktag.demo.settings import DATASET as DEMO
from talktag.errors import InputError
from talktag.workflow.config import parse_config
from talktag.workflow.plan import Plan


def test_a_section_or_an_encoder_left_empty_keeps_its_default():
    given = {"training": None, "encoders": {"paper": {"text": None}, "tuned": {"image": "mine"}}}
    config, defaults = parse_config(given | {"topic_encoders": {"reranker": None}}), parse_config({})
    assert (config.training, config.encoders.paper) == (defaults.training, defaults.encoders.paper)
    assert (config.encoders.tuned.image, config.topic_encoders.reranker) == ("mine", None)
    assert defaults.model_dump() == yaml.safe_load((CHECKOUT / "config.yaml").read_bytes())


def test_the_example_is_valid_and_has_the_demos_targets():
    (example,) = parse_config(yaml.safe_load((CHECKOUT / "examples/radiotalk.yaml").read_bytes())).datasets.values()
    assert example.tags.targets == parse_config({"datasets": {"d": DEMO}}).datasets["d"].tags.targets


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("split: {tset: 0.2}", "datasets.sky.split: unknown key 'tset'. Did you mean 'test'?"),
        ("split: {test: 15}", "datasets.sky.split.test: Input should be less than 1, not 15"),
        ("tags: {targets: [{name: no}, {name: b}]}", "targets.0.name: YAML read this as False, not as text"),
        ("tags: {targets: [{name: a}]}", "a single target leaves no negatives"),
        ("tags: {targets: [{name: a, votes: {column: a}}]}", "needs `votes` too"),
        ("tags: {targets: [{name: a, votes: {task: T0}}]}", "or `task` and `answers` for an export"),
        ("tags: {targets: [{name: a}, {name: a}]}", "'a' is listed twice"),
        ("catalogue: null", "need a `catalogue`"),
        ("images: [{name: a, kind: sky, path: one.png}]", "is the same for every subject"),
        ("images: [{name: a, kind: sky}]", "images.0: give either `path` or `url`"),
        ("images: [{name: a, kind: skye, url: '{u}', path: null}]", "images.0.kind: Input should be"),
        ("forum: {comments: a, link: 'javascript:{subject_id}'}", "forum.link"),
        ("forum: {comments: a, encoding: klingon}", "is not an encoding"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, typed, message):
    config = base_config(tmp_path)
    config["datasets"]["sky"] |= yaml.safe_load(typed)
    with pytest.raises(InputError) as caught:
        Plan(config)
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_a_given_model_may_have_one_of_its_tags_renamed():
    dataset = {"forum": {"comments": "a"}, "model": "m", "tags": {"targets": [{"name": "bent", "from": ["wat"]}]}}
    assert parse_config({"datasets": {"d": dataset}}).datasets["d"].tags.targets[0].sources == ["wat"]


def test_pins_keep_the_corrections_and_may_not_be_pasted_beside_what_they_replace(project):
    (project.data / "corrections.csv").write_text("raw,cleaned\nwat,bent\n")
    project.dataset["tags"]["corrections"] = "corrections.csv"
    project.run("results/sky/audit/pins.yaml")
    pins = (project.results / "audit/pins.yaml").read_text()
    assert yaml.safe_load(pins)["tags"] == project.dataset["tags"]
    command = project.command("audit")
    with (project.folder / "settings.yaml").open("a") as file:
        file.write(pins)
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "settings.yaml: 'split' is given twice, on lines" in Run(done.stderr, done.returncode != 0).error


def test_a_rate_that_yaml_reads_as_text_is_still_a_number():
    assert (
        parse_config(yaml.safe_load("training: {paper: {learning_rate: 1e-3}}")).training.paper.learning_rate == 0.001
    )
