"""All ratings here are simulated."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from projects import picture
from talktag.errors import InputError
from talktag.images.refs import NO_IMAGE, ImageFile
from talktag.settings.sections import TopicRatings
from talktag.topics.features import trigram_cosine
from talktag.topics.labels import coverage
from talktag.topics.lda import coherence, find_topics
from talktag.topics.raters import cross_validate, fit_variances, train_network, train_tuned
from talktag.topics.ratings import CONTROLS, Candidates, label_table, rating_sheet, read_ratings, read_sheets
from talktag.topics.table import summarise

NO_PREDICTIONS = pd.DataFrame({"run": 0, "model": "", "row": 0, "predicted": 0.0}, index=[])


def labels(kind, seed=0, count=400):
    random = np.random.default_rng(seed)
    vectors, features = (random.normal(size=(count, width)).astype(np.float32) for width in (6, 4 * (kind == "text")))
    quality = features[:, 0] if kind == "text" else vectors[:, 0]
    rows, topics = np.arange(count) + count * (kind == "picture"), np.arange(count) // 10
    topic_vectors = random.normal(size=(count // 10, 6)).astype(np.float32)[topics]
    return Candidates(
        rows, topics, 1.5 + np.tanh(quality), topic_vectors, vectors, vectors[:, :0], features, quality[:, None]
    )


BOTH = {kind: labels(kind) for kind in ("text", "picture")}


@pytest.mark.parametrize(("design", "shares"), [("joint", True), ("disjoint", False)])
def test_both_branches_learn_and_only_joint_shares_its_last_layers(design, shares):
    network, unseen = train_network(BOTH, design, epochs=15, seed=0), {kind: labels(kind, seed=1) for kind in BOTH}
    for kind, each in unseen.items():
        assert np.corrcoef(network.rate(kind, each), each.ratings)[0, 1] > 0.85
    before = network.rate("text", unseen["text"])
    with torch.no_grad():
        for parameter in network.tops["picture"].parameters():
            parameter += 0.1
    assert (not np.array_equal(before, network.rate("text", unseen["text"]))) == shares


def test_the_tuned_rater_recovers_the_variances_of_its_ratings():
    random, groups = np.random.default_rng(0), []
    for _ in range(20):
        useful, useless = (random.normal(size=(200, 25)).astype(np.float32) / 5 for _ in range(2))
        values = useful @ random.normal(0, 0.5, 25) + random.normal(0, 0.3, 200)
        groups.append(([useful @ useful.T, useless @ useless.T], values))
    np.testing.assert_allclose(fit_variances(groups), [0.25, 0, 0.09], rtol=0.15, atol=0.005)


@pytest.mark.parametrize("count", [20, 1500])
def test_the_tuned_rater_learns_from_few_or_many_ratings(count):
    rate, unseen = train_tuned({"text": labels("text", count=count)}), labels("text", seed=1)
    assert np.corrcoef(rate("text", unseen), unseen.ratings)[0, 1] > 0.85


def test_no_rater_sees_the_ratings_of_the_topic_that_it_rates():
    text = labels("text", count=100)
    flipped = replace(text, ratings=np.where(text.topics == 0, 3 - text.ratings, text.ratings))
    first, second = (cross_validate({"text": each}, folds=2, epochs=1, seeds=[0]) for each in (text, flipped))
    assert first[first["row"] < 10].equals(second[second["row"] < 10]) and not first.equals(second)


def test_top_1_by_evaluation():
    ratings = pd.DataFrame(
        {"topic": list("aaabbb"), "kind": ["text", "text", "picture"] * 2, "rating": [1, 2, 3, 2, 0, 1.0]}
    )
    models = ("baseline", "disjoint", "joint", "tuned")
    scores = pd.concat(
        pd.DataFrame({"run": 0, "model": m, "row": range(6), "predicted": [2, 1, 3, 1, 1, 0]}) for m in models
    )
    top1 = summarise(ratings, scores, 0).set_index(["evaluation", "model"])["value"]
    assert [top1[each, "joint"] for each in ("textual", "visual", "multimodal")] == [1, 2, 2]
    assert (top1["multimodal", "upper_bound"], top1["textual", "random"]) == (2.5, 1.25)
    text_only = summarise(ratings, scores[scores["row"] % 3 < 2], 0).set_index(["evaluation", "model"])
    assert (
        np.isnan(text_only.loc[("visual", "joint"), "value"])
        and "never published" in text_only.loc[("visual", "joint"), "note"]
    )
    assert "nothing to share" in text_only.loc[("textual", "joint"), "note"]


def test_the_papers_upper_bounds(shared):
    names = {"topics": "topics.csv", "text": "dataset_text.txt", "images": "dataset_images.txt"}
    top1 = summarise(read_ratings(TopicRatings(**names).under(shared / "topic-labels")), NO_PREDICTIONS, 0)
    assert top1.query("model == 'upper_bound'")["value"].round(2).tolist() == [2.48, 2.67, 2.74]


def test_features():
    assert trigram_cosine("Ring", "rings x") == pytest.approx(2 / (2 * 3) ** 0.5)
    assert coherence(sparse.csr_matrix([[1, 1], [0, 0]])) == pytest.approx(1)
    assert coherence(sparse.csr_matrix([[1, 0], [0, 1]])) == -1


def test_lda_separates_themes_and_gives_up_on_no_text():
    themes = ["lobe jet host tail core plume", "star dust ring bar disk halo", "noise stripe spike glitch streak ghost"]
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(themes[n % 3].split(), 4, replace=False)) for n in range(150)]
    table = pd.DataFrame({"subject_id": list(map(str, range(150))), "text": texts})
    topics, _ = find_topics(table, 3, seed=0)
    assert {frozenset(terms.split()[:6]) for terms in topics["terms"]} == {frozenset(theme.split()) for theme in themes}
    assert find_topics(table.assign(text="#tag"), 3, seed=0)[0].empty


def test_a_target_covers_the_topic_of_its_lemma():
    topics = pd.DataFrame(
        {"topic": [1, 2], "terms": ["bend jet tail", "star dust ring"], "best_text": ["bend", "dust"]}
    )
    weights, subjects = (
        pd.DataFrame({"topic": [1, 2], "subject_id": "a"}),
        pd.DataFrame({"subject_id": ["a"], "tags": [[]]}),
    )
    assert coverage(topics, weights, subjects, {"bent": ["bent"]})["covered_by"].tolist() == ["bent", ""]


def test_a_forum_with_no_hashtags_has_topics_but_nothing_to_train_on(project):
    comments = project.data / "comments.json"
    comments.write_text(re.sub(r"#\w+", "", comments.read_text()))
    del project.dataset["tags"]
    project.run("topics")
    topics = project.read("topics/topics.csv")
    assert len(topics) == 3 and topics["label"].notna().all() and topics["covered_by"].isna().all()
    assert "two targets are needed" in project.run("audit", check=False).error


def test_a_title_above_ratings_that_have_no_header(write, tmp_path):
    write("topics.csv", "topic_id,term0\n0,lobe\n")
    write("text.txt", "Ratings, as of May\t\t\n\n0\tradio lobe\t2.5\n0\tjet\t1\n")
    ratings = read_ratings(TopicRatings(topics="topics.csv", text="text.txt").under(tmp_path))
    assert ratings[["label", "rating"]].to_numpy().tolist() == [["radio lobe", 2.5], ["jet", 1]]


def test_careless_raters_are_dropped_and_the_rest_averaged(tmp_path):
    candidates = label_table(
        pd.DataFrame({"topic": [1, 2], "terms": ["a b", "c d"], "kind": ["text", "picture"], "label": ["x", "7"]})
    )
    sheet = rating_sheet(candidates, seed=0).sort_values(["topic", "label"], ignore_index=True)
    assert sheet["label"].tolist() == [CONTROLS[0], "x", "7", CONTROLS[1]]
    filled = {"careful": [0, 3, 2, 1], "half_right": [2, "2,0", "", 0], "careless": [2, 0, 0, 3], "wrong": [0, 4, 0, 0]}
    for name, ratings in filled.items():
        sheet.assign(rating=ratings).to_csv(tmp_path / f"{name}.csv", sep=";", index=False)
    *good, wrong = (tmp_path / f"{name}.csv" for name in filled)
    means = read_sheets(good, "utf-8", {"7": ImageFile("7.png")})
    assert means[["label", "rating", "image"]].to_numpy().tolist() == [
        ["x", 2.5, NO_IMAGE],
        ["7", 2.0, ImageFile("7.png")],
    ]
    with pytest.raises(InputError, match="line 3: '4' is not a rating from 0 to 3"):
        read_sheets([wrong], "utf-8", {})


def test_the_benchmark_with_images_captions_and_pagerank(project):
    files = {"topics": ["topic_id,term0, term1"], "text": [], "images": [], "captions": [], "pagerank": []}
    for topic, term in enumerate(["lobes", "blob", "tails", "gas", "host", "core"]):
        files["topics"].append(f"{topic},{term},galaxy")
        files["pagerank"].append(f"{term}\t0.{topic + 1}")
        (project.data / f"rated/{topic}").mkdir(parents=True)
        for index, (label, tag) in enumerate([(term, "bent"), ("one round point", None), ("swept back", None)]):
            picture(tag, 3 * topic + index).save(project.data / f"rated/{topic}/{index}.png")
            files["text"].append(f"{topic}.0\t{label}\t{2.5 if tag else 0.5}")
            files["images"].append(f"{topic}\t/elsewhere/images/{topic}/{index}.png\t{3 if tag else 0}")
            files["captions"].append(f"{topic}/{index}.png\t{label}")
    for name, lines in files.items():
        (project.data / f"{name}.txt").write_text("\n".join(lines))
    settings = {"root": "my data", "image_folder": "rated", "folds": 3, "runs": 2, "epochs": 2}
    project.config["topic_ratings"] = settings | {name: f"{name}.txt" for name in files}
    project.run("topic_benchmark")
    top1 = pd.read_csv(project.folder / "results/topic_benchmark/top1.csv").set_index(["model", "evaluation"])["value"]
    assert top1.notna().all() and top1["tuned"].to_dict() == top1["upper_bound"].to_dict()
