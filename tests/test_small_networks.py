"""The default networks, on simulated sources. Random weights of the right shapes stand in for the pretrained ones."""

import json

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

import talktag
from projects import REMARKS, picture
from talktag.learners import student
from talktag.learners.fine_tuning import epochs_for
from talktag.learners.small_resnet import SmallResNet
from talktag.settings.training import FineTuned
from talktag.training import recipes

TAGS = [sorted(REMARKS)[row % 3] for row in range(90)]
PICTURES = [picture(tag, row) for row, tag in enumerate(TAGS)]


def saved(folder, name, **shape):
    torch.manual_seed(0)
    network = timm.create_model(name, **shape)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": name, "model_args": shape, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.fixture
def resnet():
    torch.manual_seed(0)
    network = timm.create_model("resnet18")
    for norm in (each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        for values in (norm.weight, norm.bias, norm.running_var):
            values.data.uniform_(0.5, 1.5)
    return network.eval()


@pytest.mark.parametrize("channels", [1, 3])
@torch.no_grad()
def test_the_small_resnet_is_the_start_of_timms_also_with_its_norms_folded(resnet, channels):
    (small := SmallResNet(channels, 64, 2).eval()).start_from(resnet.state_dict())
    images = torch.rand(2, channels, 48, 48)
    expected = resnet.forward_intermediates(images.expand(-1, 3, -1, -1), [3], intermediates_only=True)[0].mean((2, 3))
    torch.testing.assert_close(small(images), expected, rtol=1e-3, atol=1e-3)
    small.fold_norms()
    assert not any(isinstance(each, torch.nn.BatchNorm2d) for each in small.modules())
    torch.testing.assert_close(small(images), expected, rtol=1e-3, atol=1e-3)


def test_the_slim_network_takes_the_strongest_channels(resnet):
    (slim := SmallResNet(3, 32, 1)).start_from(resnet.state_dict())
    strong = resnet.bn1.weight > resnet.bn1.weight.median()
    assert torch.equal(slim.conv1.weight, resnet.conv1.weight[strong])


def test_few_labels_get_more_epochs_and_fewer_steps():
    spec = FineTuned(inputs=["a"], kinds={"a": "radio"}, seed=0)
    assert [epochs_for(spec, count) for count in (75, 225, 1500, 10_000)] == [41, 30, 17, 9]


def test_the_sky_is_learned_by_a_resnet_and_tagged_by_a_slim_one_that_needs_no_encoder(encoders, tmp_path, monkeypatch):
    monkeypatch.setitem(recipes.SMALL_NETWORKS, "sky", saved(tmp_path, "resnet18", zero_init_last=False))
    monkeypatch.setattr(student, "FEWEST_FOR_SLIM", 60)
    given = {"encoders": {"image": str(encoders / "image")}, "folds": 2, "epochs": 10, "single_network": True}
    talktag.train(PICTURES[:60], labels=TAGS[:60], kind="radio", device="cpu", **given).save(tmp_path / "model")
    (tmp_path / "model.safetensors").unlink()
    tagger = talktag.Tagger.load(tmp_path / "model", "cpu")
    spec = tagger.trained.models[0].learners[0].spec
    assert (spec.kind, spec.trunk, spec.channels, spec.size) == ("distilled", "slim", 1, 48)
    found = tagger.probabilities(PICTURES[60:])
    assert (found.idxmax(axis="columns") == TAGS[60:]).mean() > 0.9
    np.testing.assert_allclose(tagger.probabilities([each.convert("RGB") for each in PICTURES[60:]]), found, atol=1e-3)


@pytest.mark.parametrize("kind", ["radio", "picture"])
def test_the_workflow_knows_the_default_networks_encoder(project, kind):
    project.config["encoders"]["tuned"]["fine_tune"], project.dataset["images"][0]["kind"] = "auto", kind
    assert project.run("results/sky/model/model.json", "--dry-run").jobs["fine_tune"] == 2
