"""What is known of each subject and target, once the sources are ranked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from talktag.errors import InputError, sample
from talktag.files.ids import among
from talktag.labels.matrix import MAJORITY, Labels
from talktag.labels.names import normalise
from talktag.labels.source import hashtag_statements

STRAY_SHARE = 0.25
TIED = MAJORITY - 1e-6
NO_STATEMENTS = hashtag_statements(pd.DataFrame(columns=["key", "subject_id", "raw"], dtype="str"))


def rank_pairs(statements: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """A row per subject, target `tag` and source. Of a pair's rows, the one with the highest rank `holds`."""
    targets = decisions[decisions["target"] != ""][["raw", "target"]].rename(columns={"target": "tag"})
    pairs = statements.merge(targets, on="raw").sort_values(["rank", "value"], kind="stable")
    # A subject that is no `wat` may well be `bent`.
    own_name = targets["raw"][targets["raw"].map(normalise) == targets["tag"].map(normalise)]
    pairs = pairs[(pairs["value"] >= MAJORITY) | pairs["raw"].isin(own_name)]
    pairs = pairs.drop_duplicates(["key", "tag", "source"], keep="last")
    pairs = pairs.assign(holds=~pairs.duplicated(["key", "tag"], keep="last"))
    return (_one_of_each_group(pairs) if "group" in pairs else pairs).drop(columns=["raw", "rank"])


def _one_of_each_group(pairs: pd.DataFrame) -> pd.DataFrame:
    """Of targets that exclude each other, only the one that ranks highest stays true. In a tie, none does."""
    group_of = pairs[pairs["group"].fillna("") != ""].groupby("tag")["group"].first()
    true = pairs[pairs["holds"] & (pairs["value"] >= MAJORITY) & pairs["tag"].isin(group_of.index)]
    true = true.assign(group=true["tag"].map(group_of), standing=2 * true["rank"] + true["value"])
    true = true[true.duplicated(["key", "group"], keep=False)]
    leads = true["standing"] == true.groupby(["key", "group"])["standing"].transform("max")
    pairs = pairs.drop(columns="group")
    pairs.loc[true.index[~leads], "value"] = 0.0
    pairs.loc[true[leads].index[true[leads].duplicated(["key", "group"], keep=False)], "value"] = TIED
    return pairs


def unused_verdicts(statements: pd.DataFrame, targets: Sequence[str]) -> list[str]:
    """The tags of those that are on no target."""
    judged = statements["raw"][~statements["positive_only"].astype(bool)].unique()
    return sorted(tag for tag in judged if normalise(tag) not in map(normalise, targets))


def attach_targets(subjects: pd.DataFrame, pairs: pd.DataFrame, targets: Sequence[str]) -> pd.DataFrame:
    """Add each subject's true `tags` in order, those that it is `denied`, and whether it is `labelled` at all."""
    held, keys = pairs[pairs["holds"]], subjects["key"].tolist()

    def listed(rows: pd.DataFrame) -> pd.Series:
        found: dict[str, list[str]] = {}
        rows = rows.iloc[pd.Index(targets).get_indexer(pd.Index(rows["tag"])).argsort(kind="stable")]
        for key, tag in zip(rows["key"].tolist(), rows["tag"].tolist(), strict=True):
            found.setdefault(key, []).append(tag)
        none: list[str] = []
        return pd.Series([found.get(key, none) for key in keys], subjects.index, dtype=object)

    true = held["value"] >= MAJORITY
    return subjects.assign(
        tags=listed(held[true]),
        denied=listed(held[~true]),
        labelled=among(subjects["key"], pairs["key"]),
    )


def outcome(pairs: pd.DataFrame, subjects: pd.DataFrame) -> pd.DataFrame:
    """The labels that hold, in the order of `subjects` and under their ids."""
    held = subjects[["key", "subject_id"]].merge(
        pairs.loc[pairs["holds"], ["key", "tag", "value", "source", "weight"]].sort_values("tag"), on="key"
    )
    return held.drop(columns="key")


def agreement(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each tag that has both, how well hashtags or a table match the majority, on the subjects with votes."""
    named, voted = pairs[pairs["positive_only"]], pairs[pairs["source"] == "votes"]
    rows = []
    for tag, own in voted[voted["tag"].isin(named["tag"].unique())].groupby("tag"):
        true, given = own["value"] >= MAJORITY, among(own["key"], named["key"][named["tag"] == tag])
        rows.append(
            (tag, len(own), true.sum(), given.sum(), (true & given).sum(), true[given].mean(), given[true].mean())
        )
    return pd.DataFrame(rows, columns=["tag", "voted", "majority", "tagged", "both", "precision", "recall"])


def label_matrix(keys: pd.Series, pairs: pd.DataFrame, targets: Sequence[str]) -> Labels:
    rows, columns = (
        pd.Index(keys).get_indexer(pd.Index(pairs["key"])),
        pd.Index(targets).get_indexer(pd.Index(pairs["tag"])),
    )
    values, weights = np.zeros((2, len(keys), len(targets)), np.float32)
    implying = pairs["positive_only"].to_numpy(bool)
    weights[np.ix_(np.unique(rows[implying & (rows >= 0)]), np.flatnonzero(positive_only_tags(pairs, targets)))] = 1
    held = pairs["holds"].to_numpy(bool) & (rows >= 0)
    values[rows[held], columns[held]], weights[rows[held], columns[held]] = pairs["value"][held], pairs["weight"][held]
    return Labels(values, weights)


def labels_in(dataset: pd.DataFrame) -> Labels:
    """From the columns that `with_labels` adds."""
    return Labels(*(np.stack(dataset[name].tolist()).astype(np.float32) for name in ("values", "weights")))


def with_labels(dataset: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    return dataset.assign(**{name: pd.Series(list(array), dataset.index) for name, array in vars(labels).items()})


def positive_only_tags(pairs: pd.DataFrame, targets: Sequence[str]) -> list[bool]:
    """Which tags rest on a source that cannot say no, so that their examples hold no ordinary subject.

    Votes take over once they outnumber it. Verdicts are given on candidates, so they do only where it is a stray use.
    """

    def count(rows: pd.Series) -> pd.Series:
        return pairs["tag"][rows].value_counts().reindex(list(targets), fill_value=0)

    named, verdicts = count(pairs["positive_only"].astype(bool)), pairs["source"] == "verdict"
    voted, yes, no = map(
        count,
        (
            ~pairs["positive_only"].astype(bool) & ~verdicts,
            verdicts & (pairs["value"] > 0),
            verdicts & (pairs["value"] == 0),
        ),
    )
    return ((named > voted) & ~((named < STRAY_SHARE * yes) & (no > 0))).tolist()


def require_yes_and_no(labels: Labels, targets: Sequence[str], place: str = "tags.targets") -> None:
    if not labels.true.any():
        raise InputError(
            f"{place}: no subject is known to be {sample(targets)}, so nothing can be learned. "
            "Give some verdicts of yes, or choose other targets."
        )
    for column, tag in enumerate(targets):
        known = labels.known[:, column]
        if (len(targets) == 1 or not known.all()) and labels.true[known, column].all():
            raise InputError(
                f"{place}: no subject is known not to be {tag!r}, so it cannot be learned. "
                "Give some verdicts of no, add a second target from the same source, or remove it."
            )
