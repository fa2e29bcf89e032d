"""Rankings that a fine-tuned network has a say in, on simulated subjects whose index says nothing of their kind."""

import shutil
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from explored import true_tag
from projects import FIRST_ID, picture
from talktag.errors import InputError
from talktag.explore import lessons, network
from talktag.explore.lessons import MOST_TAUGHT, to_teach
from talktag.explore.settings import is_resnet_18
from talktag.explorer import Explorer
from talktag.images.lists import as_json
from talktag.images.refs import NO_IMAGE, ImageFile
from talktag.learners.small_resnet import SmallResNet
from talktag.machine.checkpoints import fetch

IDS = [str(FIRST_ID + row) for row in range(72)]


def verdicts(count, tag="bent"):
    return {each: float(true_tag(each) == tag) for each in IDS[:count]}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    torch.manual_seed(0)
    save_file(SmallResNet(3, 64, 2).state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text('{"architecture": "resnet18"}')
    return fetch(str(folder))


@pytest.fixture
def build(tmp_path, checkpoint, monkeypatch):
    for name, value in {"EPOCHS": 3, "SKY_SIZE": 16, "PICTURE_SIZE": 16}.items():
        monkeypatch.setattr(network, name, value)
    (tmp_path / "images").mkdir()
    for row, each in enumerate(IDS):
        picture(true_tag(each), row).save(tmp_path / f"images/{each}.png")

    def build(**kinds):
        kinds = kinds or {"radio": "radio"}
        images = [as_json(dict.fromkeys(kinds, ImageFile(f"images/{each}.png"))) for each in IDS[:-1]]
        subjects = pd.DataFrame({"subject_id": IDS, "images": [*images, as_json(dict.fromkeys(kinds, NO_IMAGE))]})
        vectors = np.random.default_rng(0).normal(size=(len(IDS), 64)).astype(np.float32)
        vectors[-1] = np.nan
        return Explorer(subjects, vectors, kinds=kinds, network=checkpoint, root=tmp_path)

    return build


def bent_in(subject_ids):
    return sum(true_tag(each) == "bent" for each in subject_ids)


@pytest.mark.parametrize("kinds", [{"radio": "radio"}, {"plot": "picture"}, {"radio": "radio", "infrared": "sky"}])
def test_the_network_finds_what_the_index_cannot(build, kinds):
    explorer, judged = build(**kinds), verdicts(32)
    assert bent_in(explorer.suggest(judged, wait=False)) <= 5
    assert bent_in(explorer.suggest(judged)) >= 9
    learned = explorer.rank(judged)["subject_id"]
    assert bent_in(learned[:18]) >= 17 and learned.iloc[-1] == IDS[-1]


def test_a_ranking_depends_on_its_judgements_and_not_on_earlier_calls(build):
    explorer = build()
    explorer.rank(verdicts(32))
    pd.testing.assert_frame_equal(explorer.rank(verdicts(36)), build().rank(verdicts(36)), atol=1e-4)


def test_it_learns_only_from_enough_and_again_only_after_enough_more(build):
    explorer = build()
    for few in (verdicts(20), dict.fromkeys(IDS, 0.5), dict.fromkeys(IDS, 0.0) | {IDS[2]: 1.0}):
        assert not explorer.learn(few)
    assert explorer.learn(verdicts(32), "bent")
    assert [explorer.would_learn(verdicts(count), "#Bent") for count in (32, 40, 48)] == [False, False, True]
    for judged, tag in ((verdicts(32), "other"), (verdicts(32, "double"), "bent")):
        assert explorer.would_learn(judged, tag)
        assert explorer.rank(judged, tag, wait=False).equals(build().rank(judged, tag, wait=False))


def test_only_the_likely_subjects_are_scored_again_and_a_verdict_on_another_still_counts(build, monkeypatch):
    monkeypatch.setattr(lessons, "CANDIDATES", 5)
    monkeypatch.setattr(lessons, "ORDINARY", 5)
    explorer, judged = build(), verdicts(32)

    def scores(judged, wait):
        return explorer.rank(judged, wait=wait).set_index("subject_id")["score"]

    quick, learned = scores(judged, False), scores(judged, True)
    changed = quick.index[(learned[quick.index] - quick).abs() > 1e-6]
    assert set(quick.drop(judged).index[:5]) <= set(changed) and len(changed) <= 5 + 5 + 13
    unseen = quick.drop([*judged, *changed]).index[0]
    yes, no = (scores(judged | {unseen: score}, False)[changed] for score in (1.0, 0.0))
    assert yes.mean() > no.mean()


def test_rankings_go_on_during_a_lesson_which_can_be_stopped(build, monkeypatch):
    explorer, stop, optimise, meanwhile = build(), threading.Event(), network.optimise, []
    quick = explorer.suggest(verdicts(32), wait=False)

    def interrupted(*arguments):
        meanwhile.append(explorer.suggest(verdicts(32), wait=False))
        stop.set()
        optimise(*arguments)
        pytest.fail("it went on")

    monkeypatch.setattr(network, "optimise", interrupted)
    assert not explorer.learn(verdicts(32), stop=stop)
    assert meanwhile == [quick] and explorer.would_learn(verdicts(32))


def test_results_without_their_images_still_rank(build, tmp_path):
    explorer = build()
    shutil.rmtree(tmp_path / "images")
    with pytest.warns(UserWarning, match="index alone.*images/1000.png"):
        assert explorer.rank(verdicts(32)).equals(explorer.rank(verdicts(32), wait=False))
    with pytest.raises(InputError, match="cannot be used"):
        explorer.learn(verdicts(32))


def test_of_many_judgements_the_rare_yeses_are_all_taught():
    judged = pd.Series(np.arange(5000) < 40, dtype=float)
    taught = to_teach(judged, np.full(9000, -0.1), np.arange(5000, 9000))
    assert taught.sum() == 40 and (taught.index < 5000).sum() == MOST_TAUGHT
    assert taught.index[taught.index >= 5000].min() >= 7000


def test_only_a_resnet_18_is_fine_tuned(checkpoint, encoders):
    assert is_resnet_18(checkpoint) and not is_resnet_18(fetch(str(encoders / "fine_tune")))
