import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from talktag.dataset.funnel import pins
from talktag.dataset.split import SPLITS, assign_splits
from talktag.errors import InputError
from talktag.settings.sections import Split, Tags


def subjects(ids, **columns):
    return pd.DataFrame({"subject_id": list(map(str, ids)), "tags": [["a"]] * len(ids), "comments": 1} | columns)


def ids_in(dataset, split):
    return set(dataset["subject_id"][dataset["split"] == split])


def test_each_cut_rounds_down():
    dataset, _ = assign_splits(subjects(range(10_643)), Split())
    assert [len(ids_in(dataset, split)) for split in SPLITS] == [7689, 1357, 1597]


@given(st.lists(st.integers(0, 10**19), min_size=20, unique=True), st.floats(0.05, 0.4), st.floats(0.05, 0.4))
def test_disjoint_complete_and_ordered(ids, test, validation):
    dataset, _ = assign_splits(subjects(ids), Split(test=test, validation=validation))
    assert [number for split in SPLITS for number in sorted(map(int, ids_in(dataset, split)))] == sorted(ids)


def test_a_group_never_straddles_a_cut_and_stays_in_the_test_split_when_it_breaks_up():
    dataset, held = assign_splits(subjects(range(40)), Split(), np.r_[0, 1, 1, 3:39, 1])
    assert {"1", "2", "39"} <= ids_in(dataset, "test") and dataset["moved"].sum() == 2
    assert {"1", "2"} <= ids_in(assign_splits(subjects(range(39)), Split(), held=held)[0], "test")
    assert "1" in ids_in(assign_splits(subjects(range(39)), Split(test=0.2), held=held)[0], "train")


def test_an_older_comment_that_turns_up_does_not_move_a_test_subject():
    table = subjects(range(40), first_comment=pd.date_range("2023-01-01", periods=40, tz="UTC"))
    _, held = assign_splits(table, settings := Split(by="first_comment"))
    table.loc[38, "first_comment"] = table["first_comment"][0]
    assert "38" in ids_in(assign_splits(table, settings, held=held)[0], "test")


@pytest.mark.parametrize("by", ["id", "first_comment"])
def test_the_lock_and_pins_keep_subjects_where_they_were(by):
    everyone = subjects(range(100), first_comment=pd.date_range("2023-01-01 10:00:00.5", periods=100, tz="UTC"))
    before, held = assign_splits(everyone[:60], Split(by=by))
    assert ids_in(before, "test") <= ids_in(assign_splits(everyone, Split(by=by))[0], "train")
    after, _ = assign_splits(everyone, Split(by=by), held=held)
    assert after.equals(assign_splits(everyone, Split(by=by, **held.cuts))[0])
    assert after["split"][:60].equals(before["split"])


def test_verdicts_keep_their_shares_in_whatever_order_they_come():
    held, tested = None, set()
    for ids in (range(10), *(range(count) for count in range(20, 301, 10)), range(1000, 1010), [*range(299), "77b"]):
        dataset, held = assign_splits(subjects(ids), Split(), held=held, only_verdicts=True)
        assert 0.6 * len(ids) <= len(ids_in(dataset, "train")) <= 0.75 * len(ids)
        assert tested & set(dataset["subject_id"]) <= ids_in(dataset, "test")
        tested |= ids_in(dataset, "test")
    for groups in np.random.default_rng(0).integers(300, size=(10, 100)):
        first, held = assign_splits(subjects(range(100)), Split(test=0.3), groups, only_verdicts=True)
        pinned = Split(**yaml.safe_load(pins({}, Tags(), held))["split"])
        again, same = assign_splits(subjects(range(100)), pinned, groups, held, only_verdicts=True)
        assert again.equals(first) and same == held
    pinned, _ = assign_splits(subjects(range(40)), Split(test_from=35), only_verdicts=True)
    assert ids_in(pinned, "test") == set(map(str, range(35, 40)))


def test_split_by_column():
    table = subjects(range(7), split=["test", "val", *["train"] * 5])
    assert assign_splits(table, Split(by="column", column="s"))[0]["split"][:3].tolist() == [
        "test",
        "validation",
        "train",
    ]
    with pytest.raises(InputError, match="'s' is 'holdout' for subject '0'"):
        assign_splits(table.replace("test", "holdout"), Split(by="column", column="s"))


@pytest.mark.parametrize(
    ("count", "settings", "message"),
    [
        (4, {}, "too few subjects"),
        (40, {"test_from": 99}, "too few subjects"),
        (40, {"test_from": "2023-01-01"}, "is not a subject id"),
        (40, {"by": "first_comment"}, "needs dates"),
    ],
)
def test_impossible_splits(count, settings, message):
    with pytest.raises(InputError, match=message):
        assign_splits(subjects(range(count), first_comment=pd.NaT), Split(**settings))
