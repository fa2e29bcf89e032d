import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from projects import REMARKS, checked, picture
from talktag.errors import InputError
from talktag.labels.matrix import Labels
from talktag.learners import keywords
from talktag.learners.fine_tuning import augment
from talktag.learners.logistic import fit_logistic
from talktag.learners.subjects import Subjects, Targets
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.model.description import ModelInfo
from talktag.model.folder import load_models, save_models
from talktag.settings.inputs import PROSE, InputSpec
from talktag.settings.training import Chains, FineTuned, Linear, Perceptron, Words
from talktag.training.calibration import fit_prefilter, sparing_thresholds
from talktag.training.folds import fit_fold
from talktag.training.fusion import class_ratios, f1_thresholds, fit_fusion, fuse
from talktag.training.method import fit_folds, shortlist

LINEAR, CHAINS = Linear(inputs=["radio"], folds=4, seed=0), Chains(inputs=["radio"], chains=4, seed=0)
NETWORK = Perceptron(
    inputs=["radio"], hidden=16, dropout=0.1, epochs=30, patience=5, batch_size=32, learning_rate=0.01, seed=0
)


def examples(count=300, signal=3.0, seed=0):
    """Two learnable tags, and a third that no subject has."""
    random = np.random.default_rng(seed)
    labels = random.random((count, 3)) < [0.5, 0.2, 0]
    vectors = random.normal(size=(count, 20)).astype(np.float32)
    vectors[:, :3] += signal * labels
    return labelled(labels, "abc", validation=count // 5, vectors={"radio": vectors})


def labelled(flags, tags, validation, **inputs):
    rows, targets = np.arange(len(flags)), Targets({tag: [tag] for tag in tags})
    roles = np.where(rows < len(rows) - validation, "train", "validation")
    return Subjects(rows.astype(str), **inputs, roles=roles, labels=Labels.certain(flags), groups=rows, targets=targets)


def fused(data):
    info = ModelInfo(
        recipe="tuned", name="image", text=PROSE, inputs={"radio": InputSpec(kind="radio")}, calibrated=True
    )
    return fuse(info, [fit_fold(LINEAR, data)], data)


def three_classes(**inputs):
    return labelled(np.eye(3, dtype=bool)[np.arange(90) % 3], REMARKS, 15, **inputs)


def test_our_logistic_regression_is_scikit_learns():
    data = examples(signal=1)
    weights, _ = fit_logistic(data.vectors["radio"], Labels.certain(data.labels.true[:, :2]), penalty=2.0)
    expected = LogisticRegression(C=0.5).fit(data.vectors["radio"], data.labels.true[:, 1])
    np.testing.assert_allclose(weights[:, 1], expected.coef_[0], atol=0.01)


@pytest.mark.parametrize("learner", [NETWORK, CHAINS, LINEAR], ids=lambda learner: learner.kind)
def test_learners_learn_repeatably_even_with_an_absent_tag(learner):
    unseen = examples(seed=1)
    first, second = (fit_fold(learner, examples()).logits(unseen) for _ in range(2))
    assert average_precision_score(unseen.labels.true[:, :2], first[:, :2]) > 0.85
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize("learner", [NETWORK, LINEAR], ids=lambda learner: learner.kind)
def test_a_label_of_weight_zero_teaches_nothing(learner):
    data, unseen = examples(), examples(seed=1)
    unknown = np.arange(300) % 3 > 0
    data.labels.values[unknown, 0], data.labels.weights[unknown, 0] = 1 - data.labels.values[unknown, 0], 0
    assert average_precision_score(unseen.labels.true[:, 0], fit_fold(learner, data).logits(unseen)[:, 0]) > 0.9


def test_the_word_model_learns_wordings_and_abstains_without_text():
    texts = [f"{list(REMARKS.values())[row % 3][row // 3 % 2]} {row}" for row in range(90)]
    fitted = fit_fold(Words(inputs=["text"], folds=3, seed=0), three_classes(texts=np.array(texts, object)))
    logits = fitted.logits(Subjects(np.arange(4), np.array(["nice lobes", "so round", "curving tail", ""], object)))
    assert logits[:3].argmax(axis=1).tolist() == [0, 1, 2] and np.isnan(logits[3]).all()


def test_fine_tuning_learns_shapes_that_the_untrained_network_cannot_tell(encoders, tmp_path):
    for row in range(90):
        picture(list(REMARKS)[row % 3], row).save(tmp_path / f"{row}.png")
    data = three_classes(images={"radio": checked(*(tmp_path / f"{row}.png" for row in range(90)))})
    settings = {"kinds": {"radio": "radio"}, "folds": 2, "seed": 0, "checkpoint": fetch(str(encoders / "fine_tune"))}
    fits = (
        fit_folds(FineTuned(inputs=["radio"], epochs=n, learning_rate=0.02, **settings), data, choose_hardware("cpu"))
        for n in (0, 25)
    )
    before, after = ((fitted.held_out_for(data).argmax(axis=1) == np.arange(90) % 3).mean() for fitted in fits)
    assert before < 0.5 and after > 0.75


def test_a_chain_link_sees_only_earlier_tags():
    arrays = fit_fold(CHAINS, examples()).arrays
    for order, links in zip(arrays["orders"], np.split(arrays["weights"][-3:], 4, axis=1), strict=True):
        assert links.any() and not np.tril(links[order][:, order]).any()


def test_held_out_scores_know_nothing_of_random_labels():
    data = examples(count=400, signal=0)
    noise = np.random.default_rng(2).normal(size=(400, 500)).astype(np.float32)
    fit = fit_fold(LINEAR, replace(data, vectors={"radio": noise}))
    assert average_precision_score(data.labels.true[:, 0], fit.held_out[0]) < 0.6


def test_folds_keep_groups_whole():
    folds = replace(examples(), groups=np.arange(300) // 3).folds(4, 0).reshape(100, 3)
    assert (folds == folds[:, :1]).all() and np.bincount(folds[:, 0]).tolist() == [25] * 4


def test_the_few_positives_of_a_single_tag_are_dealt_evenly():
    data = labelled(np.arange(40)[:, None] < 4, "a", validation=0)
    assert all(sorted(data.folds(4, seed)[:4]) == [0, 1, 2, 3] for seed in range(10))


def test_a_model_that_learned_nothing_gives_no_tag():
    fitted = fit_fold(LINEAR, data := examples())
    trained = fuse(fused(data).model.info, [replace(fitted, held_out=-fitted.held_out)], data)
    assert not trained.model.learners and not trained.answers.predicted.any()


def test_fusion_calibrates_drops_noise_and_copes_with_a_missing_input():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, (6000, 2))
    labels = random.random(logits.shape) < expit(logits)
    scores = np.array([3 * logits + random.normal(0, 3, logits.shape), 3 * logits, random.normal(size=logits.shape)])
    fusion = fit_fusion(scores, Labels.certain(labels), exclusive=False, from_text=np.array([True, False, False]))
    assert np.abs(fusion.probabilities(scores) - expit(logits)).mean() < 0.02 and not fusion.weights[:, 2].any()
    scores[1:] = np.nan
    text_alone = fusion.probabilities(scores)
    assert labels[text_alone > 0.7].mean() == pytest.approx(text_alone[text_alone > 0.7].mean(), abs=0.03)


def test_thresholds_fall_below_a_half_for_a_rare_tag_and_never_fire_for_an_absent_one():
    probabilities = np.tile(np.r_[np.full(20, 0.3), np.full(180, 0.01)][:, None], 2)
    labels = np.zeros((200, 2), bool)
    labels[:6, 0] = True
    assert f1_thresholds(probabilities, Labels.certain(labels)).tolist() == pytest.approx([0.155, 1])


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
    stayed = [
        (augment(images, turns, torch.default_generator)[..., :16, :16].sum((1, 2, 3)) > 100).float().mean()
        for turns in (False, True)
    ]
    assert stayed[0] == 1 and stayed[1] < 0.5


def test_the_prefilter_closes_on_ordinary_subjects_and_not_on_untagged_lookalikes():
    data = examples()
    tagged = data.labels.true.any(axis=1)
    data.vectors["radio"][tagged, 5] += 8
    background = replace(examples(count=400, seed=3), ids=np.arange(300, 700).astype(str))
    background.vectors["radio"][:40, 0] = 3
    background.vectors["radio"][:40, 5] += 8
    model, few = fused(data).model, background.take(np.arange(5))

    def prefilter(known, untagged, tags):
        return fit_prefilter(model, known.with_untagged(untagged, np.ones(len(untagged))), np.array(tags), seed=0)

    _, passed = prefilter(data, background, [True, True, False])
    assert (passed[:, 2] == 1).all()
    passed = passed[:, 0]
    assert passed[:300][tagged].mean() > 0.9 and passed[300:340].mean() > 0.85 and passed[340:].mean() < 0.1
    assert prefilter(data.take(tagged), few, [True] * 3)[0] is None
    assert prefilter(data, few, [True] * 3)[1][:300][~tagged].mean() < 0.1
    assert prefilter(data, background, [False] * 3)[0] is None


def test_a_subject_gets_one_at_most_of_the_answers_to_one_question():
    random = np.random.default_rng(0)
    answers = np.eye(4, dtype=bool)[random.choice(4, 900, p=[0.45, 0.28, 0.17, 0.1])][:, :3]
    vectors = (random.normal(size=(900, 3)) + 0.7 * answers).astype(np.float32)
    data = labelled(answers, "abc", 100, vectors={"radio": vectors})
    alone = fused(data).answers
    assert alone.predicted[:, 1].mean() > 0.4 and (alone.predicted.sum(axis=1) > 1).mean() > 0.2
    trained = fused(replace(data, targets=replace(data.targets, alternatives=[["a", "b", "c"]])))
    for found in (trained.answers, trained.model.predict(data)):
        assert found.predicted.sum(axis=1).max() == 1 and found.probabilities.sum(axis=1).max() < 1 + 1e-9
        assert found.predicted[:, 1].mean() == pytest.approx(0.28, abs=0.07) and found.predicted[:, 2].mean() > 0.05


def test_no_tag_is_given_more_often_than_volunteers_gave_it():
    probabilities, labels = np.linspace(1, 0, 11)[:, None], (np.arange(11) % 4 == 0)[:, None]
    raised = sparing_thresholds(np.array([0.1]), probabilities, labels, np.ones(11))
    assert (probabilities >= raised).sum() == 3


def test_validation_orders_the_models_and_needless_ones_go():
    base = fused(examples()).model
    scores = {"text": (0.3, ["text"]), "image": (0.6, ["radio"]), "multimodal": (0.5, ["text", "radio"])}
    models = [
        replace(base, info=base.info.model_copy(update={"name": n, "validation_score": s, "inputs": dict.fromkeys(i)}))
        for n, (s, i) in scores.items()
    ]
    assert shortlist(models) == [1, 0]


def test_a_saved_model_comes_back_whole_or_not_at_all(tmp_path):
    data = examples()
    model = (trained := fused(data)).model
    save_models(trained.alone(), tmp_path)
    (loaded,) = load_models(tmp_path).models
    np.testing.assert_array_equal(loaded.probabilities(data), model.probabilities(data))
    np.testing.assert_array_equal(loaded.thresholds, model.thresholds)
    weights = tmp_path / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"x")
    with pytest.raises(InputError, match="missing, damaged or another model's"):
        load_models(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        load_models(tmp_path)
