"""Ranking the sources of labels, and which subjects teach the text models."""

import pandas as pd
import pytest

from talktag.dataset.funnel import select_subjects
from talktag.errors import InputError
from talktag.labels.pairs import attach_targets, label_matrix, positive_only_tags, rank_pairs, require_yes_and_no
from talktag.settings.sections import Split
from talktag.workflow import wiring
from talktag.workflow.plan import Plan

RANKS = {"hashtag": 0, "votes": 1, "verdict": 2}


def ranked(*rows):
    statements = pd.DataFrame(rows, columns=["key", "raw", "value", "source"]).assign(weight=1.0)
    statements = statements.assign(
        rank=statements["source"].map(RANKS), positive_only=statements["source"] == "hashtag"
    )
    decisions = pd.DataFrame({"raw": ["bent", "wat", "ring", "odd"], "target": ["bent", "bent", "ring", "odd"]})
    return rank_pairs(statements, decisions)


def test_a_pair_that_nobody_judged_is_unknown_unless_hashtags_are_all_there_is():
    pairs = ranked(
        ("a", "wat", 1, "hashtag"), ("a", "wat", 0, "verdict"),
        ("b", "ring", 0, "verdict"), ("b", "ring", 0.9, "votes"), ("b", "ring", 1, "hashtag"),
        ("c", "odd", 0.4, "votes"), ("e", "ring", 1, "hashtag"),
        ("d", "wat", 1, "verdict"),
    )  # fmt: skip
    labels = label_matrix(pd.Series(list("abcd")), pairs, ["bent", "ring", "odd"])
    assert labels.known.tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert labels.values.astype(float).round(2).tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0.4], [1, 0, 0]]


def test_confirming_hashtags_changes_nothing_and_a_stray_one_makes_no_negatives():
    named = [(f"{tag}{n}", tag, 1, "hashtag") for tag in ("bent", "ring") for n in range(10)]
    verdicts = [(f"bent{n}", "bent", 1, "verdict") for n in range(10)] + [
        (f"x{n}", "odd", n % 2, "verdict") for n in range(10)
    ]
    pairs, tags = ranked(*named, *verdicts, ("ring0", "odd", 1, "hashtag")), ["bent", "ring", "odd"]
    assert positive_only_tags(pairs, tags) == [True, True, False]
    assert label_matrix(pairs["key"].drop_duplicates(), pairs, tags).totals()[1].tolist() == [10, 10, 5]


def test_a_lone_hashtag_target_beside_votes_is_refused():
    pairs = ranked(("a", "bent", 1, "hashtag"), ("a", "odd", 0, "votes"), ("b", "odd", 1, "votes"))
    with pytest.raises(InputError, match="known not to be 'bent'"):
        require_yes_and_no(label_matrix(pd.Series(["a", "b"]), pairs, ["bent", "odd"]), ["bent", "odd"])


@pytest.mark.parametrize(("value", "advice"), [(1, "verdicts of no"), (0, "verdicts of yes")])
def test_a_target_with_verdicts_of_one_kind_is_refused(value, advice):
    pairs = ranked(("a", "odd", value, "verdict"), ("b", "odd", value, "verdict"))
    with pytest.raises(InputError, match=advice):
        require_yes_and_no(label_matrix(pairs["key"], pairs, ["odd"]), ["odd"])


@pytest.mark.parametrize("split", [Split(by="first_comment"), Split(by="column", column="s")])
def test_a_verdict_on_a_subject_with_no_comment_or_split_trains(split):
    ids = list(map(str, range(21)))
    pairs = ranked(
        *((key, ["bent", "ring"][int(key) % 2], 1, "hashtag") for key in ids[:20]), ("20", "bent", 0, "verdict")
    )
    subjects = pd.DataFrame(
        {"key": ids, "subject_id": ids, "status": "matched", "distinct_tags": 1, "ra": None, "dec": None}
    )
    subjects["first_comment"], subjects["comments"] = (
        [*pd.date_range("2024", periods=20, tz="UTC"), pd.NaT],
        [1] * 20 + [0],
    )
    subjects["split"] = ["train"] * 17 + ["val", "test", "test", ""]
    dataset = select_subjects(
        attach_targets(subjects, pairs, ["bent", "ring"]), pairs, [], ["bent", "ring"], split, None
    ).dataset
    assert dataset["split"][-2:].tolist() == ["test", "train"]


def test_a_lone_yes_in_the_test_split_is_refused():
    ids = list(map(str, range(10)))
    pairs = ranked(*((key, "odd", int(key == "9"), "verdict") for key in ids))
    subjects = pd.DataFrame(
        {"key": ids, "subject_id": ids, "status": "matched", "distinct_tags": 0, "ra": None, "dec": None}
    )
    with pytest.raises(InputError, match="no training subject has 'odd'"):
        select_subjects(attach_targets(subjects, pairs, ["odd"]), pairs, [], ["odd"], Split(), None)


def test_subjects_that_the_catalogue_lacks_teach_text_only_if_they_are_older_than_the_test_split():
    ids = list(map(str, range(40)))
    pairs = ranked(*((key, ["bent", "ring"][int(key) % 2], 1, "hashtag") for key in ids))
    subjects = pd.DataFrame(
        {"key": ids, "subject_id": ids, "status": "matched", "distinct_tags": 1, "ra": None, "dec": None}
    )
    subjects.loc[[3, 38], "status"] = "forum_only"
    selection = select_subjects(
        attach_targets(subjects, pairs, ["bent", "ring"]), pairs, [], ["bent", "ring"], Split(), None
    )
    assert selection.text_only["subject_id"].tolist() == ["3"] and selection.text_only["values"].iloc[0].tolist() == [
        0,
        1,
    ]
    assert len(selection.dataset) == 38


def test_only_the_tuned_recipes_text_learners_get_them():
    plan = Plan({})
    learners = [(recipe, name) for recipe in plan.recipes for name in plan.recipe("demo", recipe).learners]
    given = {each for each in learners if wiring.fit(plan, "demo", *each).data.text_only}
    assert given == {("tuned", "text_vectors"), ("tuned", "words"), ("tuned", "keywords")}
