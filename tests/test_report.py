"""Unfamiliar subjects in the report. test_workflow.py opens a whole one."""

import numpy as np
import pandas as pd

from talktag.model.predictions import Predictions
from talktag.report.findings import about_familiarity
from talktag.report.galleries import galleries


def test_an_unfamiliar_subject_is_never_offered_as_a_find():
    familiar, chances = np.array([False, True, False, True]), np.array([[0.9], [0.8], [0.99], [0.6]])
    scored = Predictions.of(np.array(list("abcd")), chances, familiar[:, None], familiar=familiar).table()
    scored = scored.assign(tags=[["bent"], ["bent"], [], []], denied=[[]] * 4)
    test = scored.head(2).assign(values=[np.ones(1)] * 2, weights=[np.ones(1)] * 2)
    found, missed, added, offered = galleries(scored, test, ["bent"], lambda *card: card, 1)["bent"]
    assert (found.cards, missed.cards, added.cards) == ([("b", "probability 0.80")], [("a", "unfamiliar")], [])
    assert offered.cards == [("d", "probability 0.60")]


def test_the_share_of_unfamiliar_subjects_counts_a_sample_by_its_weight():
    def said(*weights):
        return " ".join(about_familiarity(pd.DataFrame({"familiar": [True, False], "weight": weights})))

    assert "5.0% of" in said(19, 1) and "does not fit" not in said(19, 1)
    assert "95.0% of" in said(1, 19) and "does not fit" in said(1, 19) and not said(1, 0)
