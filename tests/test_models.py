import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from talktag.errors import InputError
from talktag.models import chains, keywords, linear, network
from talktag.models.class_mix import class_ratios
from talktag.models.examples import Examples, Inputs
from talktag.models.fine_tuning import augment
from talktag.models.folder import ModelSet, load_models, save_models
from talktag.models.fusion import Fusion, f1_thresholds
from talktag.models.logistic import fit_logistic
from talktag.models.model import assemble
from talktag.prediction.background import fit_gate, shortlist, sparing_thresholds

FOLDS = {"folds": 4, "seed": 0}
NETWORK = {
    "hidden": 16,
    "dropout": 0.1,
    "epochs": 30,
    "patience": 5,
    "batch_size": 32,
    "learning_rate": 0.01,
    "seed": 0,
}


def examples(count=300, signal=3.0, seed=0):
    """Two learnable tags, and a third that no subject has."""
    random = np.random.default_rng(seed)
    labels = random.random((count, 3)) < [0.5, 0.2, 0]
    vectors = random.normal(size=(count, 20)).astype(np.float32)
    vectors[:, :3] += signal * labels
    inputs = Inputs(np.arange(count).astype(str), vectors={"radio": vectors})
    return Examples(
        inputs, labels, np.arange(count) >= 0.8 * count, np.arange(count), {"a": ["a"], "b": ["b"], "c": ["c"]}
    )


def trained(data):
    fit = linear.fit(data, ["radio"], FOLDS)
    description = {"recipe": "tuned", "name": "image", "text": {}, "inputs": {"radio": {"kind": "radio"}}}
    return assemble([(fit.member, fit.held_out)], data, fused=True, **description)[0]


def test_our_logistic_regression_is_scikit_learns():
    data = examples(signal=1)
    weights, _ = fit_logistic(data.inputs.vectors["radio"], data.labels[:, :2], penalty=2.0)
    expected = LogisticRegression(C=0.5).fit(data.inputs.vectors["radio"], data.labels[:, 1])
    np.testing.assert_allclose(weights[:, 1], expected.coef_[0], atol=0.01)


@pytest.mark.parametrize(
    ("learner", "settings"), [(network, NETWORK), (chains, {"chains": 10, "seed": 0}), (linear, FOLDS)]
)
def test_learners_learn_repeatably_even_with_an_absent_tag(learner, settings):
    unseen = examples(seed=1)
    first, second = (learner.fit(examples(), ["radio"], settings).member.score(unseen.inputs) for _ in range(2))
    assert average_precision_score(unseen.labels[:, :2], first[:, :2]) > 0.85
    assert np.isfinite(first).all() and np.array_equal(first, second)


def test_a_chain_link_sees_only_earlier_tags():
    arrays = chains.fit(examples(), ["radio"], {"chains": 4, "seed": 0}).member.arrays
    for order, links in zip(arrays["orders"], np.split(arrays["weights"][-3:], 4, axis=1), strict=True):
        assert links.any() and not np.tril(links[order][:, order]).any()


def test_held_out_scores_know_nothing_of_random_labels():
    data = examples(count=400, signal=0)
    noise = np.random.default_rng(2).normal(size=(400, 500)).astype(np.float32)
    fit = linear.fit(replace(data, inputs=replace(data.inputs, vectors={"radio": noise})), ["radio"], FOLDS)
    assert average_precision_score(data.labels[:, 0], fit.held_out[:, 0]) < 0.6


def test_folds_keep_groups_whole():
    folds = replace(examples(), groups=np.arange(300) // 3).folds(4, 0).reshape(100, 3)
    assert (folds == folds[:, :1]).all() and np.bincount(folds[:, 0]).tolist() == [25] * 4


def test_fusion_calibrates_drops_noise_and_copes_with_a_missing_input():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, (6000, 2))
    labels = random.random(logits.shape) < expit(logits)
    evidence = np.array([3 * logits + random.normal(0, 3, logits.shape), 3 * logits, random.normal(size=logits.shape)])
    fusion = Fusion.fit(evidence, labels, exclusive=False, from_text=np.array([True, False, False]))
    assert np.abs(fusion.probabilities(evidence) - expit(logits)).mean() < 0.02 and not fusion.weights[:, 2].any()
    evidence[1:] = np.nan
    text_alone = fusion.probabilities(evidence)
    assert labels[text_alone > 0.7].mean() == pytest.approx(text_alone[text_alone > 0.7].mean(), abs=0.03)


def test_thresholds_fall_below_a_half_for_a_rare_tag_and_never_fire_for_an_absent_one():
    probabilities = np.tile(np.r_[np.full(20, 0.3), np.full(180, 0.01)][:, None], 2)
    labels = np.zeros((200, 2), bool)
    labels[:6, 0] = True
    assert f1_thresholds(probabilities, labels).tolist() == pytest.approx([0.155, 1])


def test_the_class_mix_follows_validation_only_when_it_really_differs():
    classes = np.eye(2, dtype=bool)[np.r_[np.arange(900) % 10 == 0, np.arange(100) % 2].astype(int)]
    ratios = class_ratios(classes, np.arange(1000) >= 900)
    assert classes.mean(axis=0) * ratios == pytest.approx([0.5, 0.42], abs=0.01)
    assert class_ratios(classes[:900], np.arange(900) >= 805).tolist() == [1, 1]


def test_keyword_baseline():
    texts = ["two tidal tails", "a tidaltail", "a string", "rings", ""]
    found = keywords.mentioned(texts, [["tidal_tail"], ["ring"]])
    assert found.T.tolist() == [[True, True, False, False, False], [False, False, False, True, False]]


def test_only_sky_images_are_turned():
    torch.manual_seed(0)
    images = torch.zeros(64, 3, 32, 32)
    images[..., 4:12, 4:12] = 1
    stayed = [(augment(images, turns)[..., :16, :16].sum((1, 2, 3)) > 100).float().mean() for turns in (False, True)]
    assert stayed[0] == 1 and stayed[1] < 0.5


def test_the_gate_closes_on_ordinary_subjects_and_not_on_untagged_lookalikes():
    data = examples()
    data.inputs.vectors["radio"][:, 5] += 8
    background = examples(count=400, seed=3).inputs
    background.vectors["radio"][:40, 5] += 8
    gate, openness = fit_gate(trained(data), data, background, seed=0)
    assert openness[:300].mean() > 0.9 and openness[300:340].mean() > 0.85 and openness[340:].mean() < 0.1
    assert fit_gate(trained(data), data, background.take(np.arange(5)), seed=0)[0] is None


def test_no_tag_is_given_more_often_than_volunteers_gave_it():
    probabilities, labels = np.linspace(1, 0, 11)[:, None], (np.arange(11) % 4 == 0)[:, None]
    raised = sparing_thresholds(np.array([0.1]), probabilities, labels, np.ones(11))
    assert (probabilities >= raised).sum() == 3


def test_validation_orders_the_models_and_needless_ones_go():
    base = trained(examples())
    scores = {"text": (0.3, ["text"]), "image": (0.6, ["radio"]), "multimodal": (0.5, ["text", "radio"])}
    models = [replace(base, name=n, validation_score=s, inputs=dict.fromkeys(i)) for n, (s, i) in scores.items()]
    assert [model.name for model in shortlist(models)] == ["image", "text"]


def test_a_saved_model_comes_back_whole_or_not_at_all(tmp_path):
    data = examples()
    model = trained(data)
    save_models(ModelSet(data.spellings, [0.5, 0.2, 0], [model]), tmp_path)
    (loaded,) = load_models(tmp_path).models
    np.testing.assert_array_equal(loaded.probabilities(data.inputs), model.probabilities(data.inputs))
    np.testing.assert_array_equal(loaded.thresholds, model.thresholds)
    weights = tmp_path / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"x")
    with pytest.raises(InputError, match="missing, damaged or another model's"):
        load_models(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2.*Upgrade"):
        load_models(tmp_path)
