"""Several fine-tuned networks in one model: how each trains, how it looks at the sky, and which one is distilled."""

import json
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers as hf

from projects import REMARKS, checked, picture
from talktag.images.preprocessing import turned
from talktag.labels.matrix import Labels
from talktag.learners import fine_tuning
from talktag.learners.image_network import ImageNetwork, stack_images, with_frames
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.settings.training import FineTuned
from talktag.tagger import Tagger
from talktag.training.distillation import best_start
from talktag.training.files import load_fit
from talktag.training.folds import fit_fold, merge_folds
from talktag.training.recipes import Available, tuned
from talktag.workflow.config import parse_config

CPU = choose_hardware("cpu", "float32")
ROWS = np.arange(48)
CLASSES = Labels.certain(np.eye(3, dtype=bool)[ROWS % 3])


def write_convnext(folder):
    torch.manual_seed(0)
    shape = {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_scale_init_value": 1.0}
    hf.ConvNextModel(hf.ConvNextConfig(**shape, initializer_range=0.2)).save_pretrained(folder)
    return str(folder)


def framed(folder, encoder, kind="radio", **settings):
    for row in ROWS:
        picture(list(REMARKS)[row % 3], row).save(folder / f"{row}.png")
    images = {"radio": checked(*(folder / f"{row}.png" for row in ROWS))}
    examples = Subjects(ROWS.astype(str), images=images, roles=np.full(48, "train"), labels=CLASSES, groups=ROWS)
    settings = {"folds": 2, "epochs": 2, "learning_rate": 0.02, "seed": 0} | settings
    learner = FineTuned(inputs=["radio"], kinds={"radio": kind}, checkpoint=fetch(str(encoder)), **settings)
    learner = fine_tuning.framed(learner, examples)
    return learner, with_frames(learner, examples, 1)


def with_turn(examples, turn):
    pixels = turned(torch.from_numpy(examples.frames.of(ROWS)), turn).numpy()
    return replace(examples, frames=Frames(pixels, ROWS))


@torch.no_grad()
def plain_logits(fitted, fold, inputs):
    return ImageNetwork.restored(fitted, fold).eval()(torch.from_numpy(inputs.frames.of(ROWS)) / 255).numpy()


@pytest.mark.parametrize("kind, turns", [("radio", 8), ("picture", 1)])
def test_a_held_out_score_is_the_mean_over_every_turn_that_the_kind_allows(kind, turns, encoders, tmp_path):
    learner, examples = framed(tmp_path, encoders / "fine_tune", kind)
    fitted, unseen = fit_fold(learner, examples, 1, CPU), examples.folds(2, 0) == 1
    each = np.array([plain_logits(fitted, 1, with_turn(examples, turn))[unseen] for turn in range(8)])
    assert each.std(axis=0).max() > 1e-3
    np.testing.assert_allclose(fitted.held_out.to_numpy()[unseen], each[:turns].mean(axis=0), atol=1e-4)


def test_each_fold_sees_a_new_image_in_its_own_turn(encoders, tmp_path):
    learner, examples = framed(tmp_path, encoders / "fine_tune", first_turn=4)
    fitted = merge_folds([fit_fold(learner, examples, fold, CPU) for fold in range(2)])
    expected = np.mean([plain_logits(fitted, fold, with_turn(examples, 4 + fold)) for fold in range(2)], axis=0)
    np.testing.assert_allclose(fitted.logits(examples, CPU), expected, atol=1e-4)


def test_two_networks_cover_all_eight_turns_between_them():
    recipe = tuned(
        parse_config({"encoders": {"tuned": {"fine_tune": ["auto", "other"]}}}),
        Available(text=False, images={"radio": "radio"}),
    )
    learners, square = [recipe.learners[name] for name in recipe.networks], torch.arange(4).view(2, 2)
    views = {str(turned(square, each.first_turn + fold)) for each in learners for fold in range(each.folds)}
    assert len(views) == 8 and set(recipe.networks) < set(recipe.models["image"])


@pytest.mark.parametrize(
    "given, networks",
    [
        ({"encoders": {"tuned": {"fine_tune": "mine"}}}, {"fine_tuned": "mine"}),
        ({"encoders": {"tuned": {"fine_tune": ["a", "b", "a"]}}}, {"fine_tuned": "a", "fine_tuned_2": "b"}),
        ({"training": {"tuned": {"epochs": 0}}}, {}),
    ],
)
def test_each_named_encoder_is_fine_tuned_once(given, networks):
    recipe = tuned(parse_config(given), Available(text=False, images={"radio": "radio"}))
    assert {name: each.encoder for name, each in recipe.networks.items()} == networks and list(recipe.learners) == [
        "image_vectors",
        *networks,
    ]


def test_only_a_sky_image_is_restretched_and_it_keeps_its_colour():
    torch.manual_seed(0)
    sky, plot = (
        fine_tuning.augment(torch.full((64, 3, 32, 32), 0.2), turns, torch.default_generator)[..., 16, 16]
        for turns in (True, False)
    )
    assert sky.min() < 0.12 and sky.max() > 0.3 and sky.std(dim=1).max() < 1e-6
    torch.testing.assert_close(plot, torch.full_like(plot, 0.2))


def test_the_learning_rate_suits_the_architecture():
    with torch.device("meta"):
        convnexts = timm.create_model("convnext_atto"), torchvision.models.convnext_tiny()
        convnexts += (hf.ConvNextModel(hf.ConvNextConfig()),)
        others = timm.create_model("resnet18"), timm.create_model("vit_tiny_patch16_224")
    assert list(map(fine_tuning.share_of_rate, convnexts + others)) == [0.25, 0.25, 0.25, 1, 0.05]


def test_a_convnext_learns_and_keeps_the_average_of_its_weights(tmp_path, monkeypatch):
    learner, examples = framed(tmp_path, write_convnext(tmp_path / "convnext"), "picture", epochs=60)
    averaged, unseen = fit_fold(learner, examples, 0, CPU), examples.folds(2, 0) == 0
    assert (averaged.held_out.to_numpy().argmax(axis=1) == ROWS % 3)[unseen].mean() > 0.8
    monkeypatch.setattr(fine_tuning, "AVERAGED", 1 / 60)  # a single step
    last = fit_fold(learner, examples, 0, CPU)
    assert np.abs(averaged.held_out.to_numpy()[unseen]).mean() < 0.99 * np.abs(last.held_out.to_numpy()[unseen]).mean()


def test_a_network_of_another_size_does_not_take_the_stored_frames(encoders, tmp_path):
    learner, examples = framed(tmp_path, encoders / "fine_tune")
    assert stack_images(learner, examples, [0, 1], 224).shape == (2, 3, 224, 224)


@pytest.mark.parametrize(
    "noises, whole, chosen",
    [((0.3, 0.28), 0.3, 0), ((1.0, 0.3), 0.3, 1), ((0.5, 0.5), None, 0), ((1.0, 1.0), 0.3, None)],
    ids=["the first if it is nearly as good", "else the better", "even if only both match the model", "or none"],
)
def test_which_network_the_single_one_starts_from(noises, whole, chosen):
    random, labels = np.random.default_rng(0), Labels.certain(np.arange(3000)[:, None] % 2 == 0)
    logits = [labels.values + random.normal(0, noise, (3000, 1)) for noise in noises]
    scores = np.mean(logits, axis=0) if whole is None else labels.values + random.normal(0, whole, (3000, 1))
    examples = Subjects(np.arange(3000), labels=labels)
    networks = [Fitted(None, {}, examples.by_id(each)) for each in logits]
    assert best_start(networks, examples, scores, False) is (None if chosen is None else networks[chosen])
    assert best_start(networks, examples, scores, True) in networks


def test_the_workflow_trains_each_network_and_distils_one(project):
    names = [project.config["encoders"]["tuned"]["fine_tune"], write_convnext(project.folder / "convnext")]
    project.config["encoders"]["tuned"]["fine_tune"], project.config["recipes"] = names, ["tuned"]
    project.config["training"]["tuned"] |= {"epochs": 8, "learning_rate": 0.02}
    project.dataset["predict"] = {"single_network": True}
    assert project.run("results/sky/model/model.json").jobs["fine_tune"] == 4
    folds = sorted(project.results.glob("work/learners/tuned/fine_tuned*.0.safetensors"))
    assert [load_fit(path).spec.checkpoint.name for path in folds] == names
    models = json.loads((project.results / "model/model.json").read_bytes())["models"]
    assert ["distilled"] in [[each["learner"] for each in model["learners"]] for model in models]
    test = project.read("scores/tuned/image.parquet").query("split == 'test'")
    paths = [project.data / f"images/{each}.png" for each in test["subject_id"].unique()]
    tagged = Tagger.load(project.results / "models/tuned/image").predict({"radio": paths})
    np.testing.assert_allclose(tagged["probability"], test["probability"], atol=0.02)
