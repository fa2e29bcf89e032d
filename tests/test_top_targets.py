"""`top` chooses the targets without sight of the test subjects."""

import json
from functools import partial

import pandas as pd
import pytest

from talktag.dataset.lock import Lock
from talktag.dataset.top_targets import with_top_targets
from talktag.labels.targets import clean_tags
from talktag.settings.sections import Split, Tags


def test_a_tag_of_the_test_subjects_alone_is_no_target(project):
    comments = json.loads((project.data / "comments.json").read_bytes())
    for comment in comments:
        comment["comment_body"] += " #late" * ((comment["comment_focus_id"] or 0) >= 1098)
    (project.data / "comments.json").write_text(json.dumps(comments))
    project.dataset["tags"] = {"top": 4}
    project.run("results/sky/audit/targets.csv")
    assert sorted(project.read("audit/targets.csv")["target"]) == ["bent", "compact", "double", "doublelobe"]


@pytest.fixture
def top_two(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def choose(raws, **split):
        ids = [str(100 + number) for number in range(len(raws))]
        subjects = pd.DataFrame({"key": ids, "subject_id": ids, "comments": 1, "raw": raws})
        subjects["first_comment"] = pd.date_range("2020", periods=len(ids), tz="UTC")
        subjects["split"] = ["", *["train"] * 59, *["test"] * (len(ids) - 60)]
        clean = partial(clean_tags, subjects[["key", "raw"]], top=2, corrections={})
        cleaned = with_top_targets(clean, subjects, Tags(top=2), Split(**split), Lock("sky"))
        return {target.name for target in cleaned.targets}

    return choose


@pytest.mark.parametrize("split", [{}, {"by": "first_comment"}, {"by": "column", "column": "part"}, {"test_from": 170}])
def test_under_any_kind_of_split(top_two, split):
    assert top_two(["ring"] * 40 + ["jet"] * 10 + ["ring"] * 35 + ["late"] * 15, **split) == {"ring", "jet"}


def test_subjects_that_the_choice_itself_puts_in_the_test_split_are_not_counted(top_two):
    """The newest have no target, so the test split starts earlier than it would among all that have a tag."""
    raws = ["jet"] * 5 + ["ring"] * 40 + ["late"] * 7 + list(map(chr, range(0x4E00, 0x4E30)))
    assert top_two(raws) == {"ring", "jet"}


def test_another_split_chooses_again(top_two):
    raws = ["ring"] * 30 + ["jet"] * 10 + ["arc"] * 20 + ["ring"] * 40
    assert top_two(raws) == {"ring", "arc"} and top_two(raws, test=0.55) == {"ring", "jet"}
