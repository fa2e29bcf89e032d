"""The report's words against its tables, and its galleries. test_workflow.py opens a whole one."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talktag.dataset.funnel import MOVED
from talktag.model.predictions import Predictions
from talktag.report import findings, tables
from talktag.report.findings import about_familiarity
from talktag.report.galleries import galleries
from talktag.report.provenance import settings_text
from talktag.workflow.config import Dataset

SHARES = st.integers(0, 10_000).map(lambda each: each / 10_000)


def galleries_without(*waiting):
    familiar, chances = np.array([False, True, False, True]), np.array([[0.9], [0.8], [0.99], [0.6]])
    scored = Predictions.of(np.array(list("aBcD")), chances, familiar[:, None], familiar=familiar).table()
    scored = scored.assign(tags=[["bent"], ["bent"], [], []], denied=[[]] * 4)
    test = scored.head(2).assign(values=[np.ones(1)] * 2, weights=[np.ones(1)] * 2)
    return galleries(scored, test, ["bent"], lambda *card: card, 1, pd.Series(waiting, dtype="str"))["bent"]


def test_an_unfamiliar_subject_is_never_offered_as_a_find():
    found, missed, added, offered = galleries_without()
    assert (found.cards, missed.cards, added.cards) == ([("B", "probability 0.80")], [("a", "unfamiliar")], [])
    assert offered.cards == [("D", "probability 0.60")]


def test_a_subject_that_waits_in_a_draw_is_counted_and_not_shown():
    found, missed, _, offered = galleries_without("b", "d")
    assert (found.total, found.cards, offered.cards, len(missed.cards)) == (1, [], [], 1)


def judged(f1, low, guessing, support=8):
    scores = {"tag": "bent", "support": support, "found": 5, "predicted": 6, "f1": f1, "f1_low": low, "f1_high": 1.0}
    return findings.verdicts(
        pd.DataFrame([scores]), pd.DataFrame([{"model": "every_tag", "tag": "bent", "f1": guessing}])
    )


def test_a_high_score_with_a_wide_interval_is_not_called_guessing():
    headline, sentence = findings.about_the_tagger(judged(0.714, 0.29, 0.3), 60)
    assert "not shown to work" in headline and sentence.startswith("It scores above guessing for bent, but")


@given(f1=SHARES, below=SHARES, near=st.integers(-60, 60), of_f1=st.booleans(), support=st.integers(1, 9))
def test_a_verdict_is_what_a_reader_works_out_from_the_printed_row(f1, below, near, of_f1, support):
    guessing = max(0, (f1 if of_f1 else f1 * below) + near / 10_000)
    row = tables.overview(judged(f1, f1 * below, guessing, support)).iloc[0]
    f1, low, _, guessing = map(float, re.findall(r"[\d.]+", f"{row['F1']} {row['F1 of guessing']:.3f}"))
    holds = {
        "works well": low > guessing and f1 >= 0.7,
        "works in part": low > guessing and guessing < f1 < 0.7,
        "promising, not proven": low <= guessing < f1,
        "no better than guessing": f1 <= guessing,
    }
    assert row["Verdict"] == "too few to tell" if support < 5 else holds[row["Verdict"]]


@pytest.mark.parametrize(
    ("paper", "tuned", "said"),
    [
        ("yes", "yes", "Yes, with the paper recipe and the tuned recipe: .* higher than images alone."),
        ("cannot tell", "no", "No, with the tuned .* lower .* cannot tell with the paper .* interval includes zero."),
        ("no", "yes", "Yes, with the tuned .* higher .* No, with the paper .* lower .*"),
    ],
)
def test_whether_text_helps_is_said_for_each_recipe(paper, tuned, said):
    answers = pd.DataFrame({"recipe": ["paper", "tuned"], "answer": [paper, tuned]})
    assert re.fullmatch(said, " ".join(findings.about_text(answers.assign(reason="the interval includes zero"))))


def test_a_gain_that_only_just_clears_zero_is_not_printed_as_zero():
    assert str(tables.Gain(0.05, 0.0004, 0.1)) == "+0.050 (+0.0004 to +0.10)"
    assert str(tables.Gain(-0.05, -0.1, -0.002)) == "-0.050 (-0.10 to -0.002)"


def test_the_sentences_on_subjects_account_for_every_one_in_the_funnel():
    steps = ["discussed or labelled", *findings.LOST_AT, "train", "validation", "test", MOVED]
    funnel = pd.DataFrame({"step": steps, "subjects": [900, 700, 700, 500, 498, 350, 70, 78, 3]})
    funnel = funnel.assign(bent=[90, 90, 90, 40, 40, 10, 2, 28, 0], ring=[99, 99, 99, 99, 99, 97, 1, 1, 0])
    assert list(findings.about_subjects(funnel)) == [
        "Of 900 subjects that were discussed or labelled, 498 are used: 350 for training, 70 for validation and 78"
        " for the test.",
        "Without any tag: 200 (from 900 to 700).",
        "With a target tag, but not in the catalogue, which may have missed them: 200 (from 700 to 500).",
        "In the catalogue, but with an image that is missing or unreadable: 2 (from 500 to 498).",
        "The catalogue lacks most of the subjects tagged bent.",
        f"Of those that are used, {MOVED}: 3.",
    ]
    assert re.fullmatch(
        r"More common .*: bent\. Less .*: ring\.", findings.about_drift(findings.drift(funnel, ["bent", "ring"]))
    )


def test_the_share_of_unfamiliar_subjects_counts_a_sample_by_its_weight():
    def said(*weights):
        return " ".join(about_familiarity(pd.DataFrame({"familiar": [True, False], "weight": weights})))

    assert "5.0% of" in said(19, 1) and "does not fit" not in said(19, 1)
    assert "95.0% of" in said(1, 19) and "does not fit" in said(1, 19) and not said(1, 0)


def test_no_setting_that_names_a_file_shows_its_folder():
    image = {"name": "radio", "kind": "radio", "mosaics": "/home/private/*.fits", "size": "1 arcmin"}
    given = {"catalogue": {"path": "/home/private/a.csv", "id": "id"}, "images": [image], "model": "/home/private/m"}
    text = settings_text(Dataset.parsed(given).model_dump(mode="json"))
    assert "private" not in text and "*.fits" in text
