"""From every discussed subject to the data set: who is lost where, and the lines that pin what is left."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import pandas as pd
import yaml

from talktag.dataset.groups import group_subjects
from talktag.dataset.lock import HeldSplit
from talktag.dataset.split import SPLITS, assign_splits, before_the_test_split
from talktag.errors import InputError, sample
from talktag.files.ids import among
from talktag.images.lists import Entry, images_of
from talktag.images.refs import ImageRef
from talktag.labels.pairs import label_matrix, with_labels
from talktag.settings.sections import Split, Tags

MOVED = "moved to a later split, to stay with the same source"


@dataclass(frozen=True)
class Selection:
    dataset: pd.DataFrame
    text_only: pd.DataFrame  # labelled subjects that are not in the catalogue, and not of the test split's time
    funnel: pd.DataFrame
    held: HeldSplit


def select_subjects(
    forum_subjects: pd.DataFrame,
    pairs: pd.DataFrame,
    checked: Iterable[Entry],
    targets: Sequence[str],
    split: Split,
    held: HeldSplit | None,
) -> Selection:
    """Subjects of which nothing is known are left out: a hashtag that nobody gave does not make a negative."""
    steps = {"discussed or labelled": forum_subjects}
    subjects = steps["with any tag"] = forum_subjects[
        (forum_subjects["distinct_tags"] > 0) | forum_subjects["labelled"]
    ]
    subjects = steps["with a target tag"] = subjects[subjects["labelled"]]
    subjects = steps["in the catalogue"] = subjects[subjects["status"] == "matched"]
    images = images_of(checked, subjects["subject_id"].tolist())
    if images:
        usable = np.all([[isinstance(each, ImageRef) for each in own] for own in images.values()], axis=0)
        subjects = steps["with readable images"] = subjects[usable]
        images = {name: list(compress(own, usable)) for name, own in images.items()}

    planned = among(subjects["key"], pairs["key"][pairs["source"] != "verdict"])
    if split.column:  # which seldom covers the subjects that a person has come across
        subjects = subjects.assign(split=subjects["split"].where(planned | (subjects["split"] != ""), "train"))
    dataset, held = assign_splits(
        subjects, split, group_subjects(subjects, images), held, only_verdicts=not planned.any()
    )
    steps |= {name: dataset[dataset["split"] == name] for name in SPLITS}
    if not any(map(len, steps["train"]["tags"])):
        raise InputError(
            f"split: no training subject has {sample(targets)}, as all that do are kept for validation or the test. "
            "Label or judge more subjects, or move the cuts, which lock.yaml may be holding."
        )
    if dataset["moved"].any():
        steps[MOVED] = dataset[dataset["moved"]]
    rows = []
    for step, table in steps.items():
        counts = Counter(chain.from_iterable(table["tags"]))
        rows.append({"step": step, "subjects": len(table)} | {name: counts[name] for name in targets})
    dataset = with_labels(dataset.drop(columns="moved"), label_matrix(subjects["key"], pairs, targets))
    others = forum_subjects[forum_subjects["labelled"] & (forum_subjects["status"] == "forum_only")]
    others = others[before_the_test_split(others, subjects, held)]
    text_only = with_labels(others[["subject_id"]], label_matrix(others["key"], pairs, targets))
    return Selection(dataset, text_only, pd.DataFrame(rows), held)


def remarks(funnel: pd.DataFrame, split: Split) -> Iterator[str]:
    """Its sizes, and then whatever is amiss."""
    counts = funnel.set_index("step").T
    sizes = funnel.set_index("step")["subjects"][list(SPLITS)].tolist()
    yield "Split: {:,} training, {:,} validation and {:,} test subjects.".format(*sizes)
    if untrained := counts.index[counts["train"] == 0].tolist():
        yield (
            f"No training subject has {sample(untrained, 20)}, so models cannot learn it. Remove it, merge it or move"
            " the cuts."
        )
    if split.by != "column" and not split.test_from and sizes[-1] > max(2 * split.test, 0.3) * sum(sizes):
        yield (
            "The test split has outgrown `split.test`, as new subjects join it. To cut again, delete `split` from"
            " lock.yaml."
        )


def pins(targets: Mapping[str, list[str]], tags: Tags, held: HeldSplit) -> str:
    """Whole `split` and `tags` sections, so they carry over the other settings of `tags`."""
    listed = [{"name": name} | ({"from": others} if others else {}) for name, (_, *others) in targets.items()]
    # A split by lot has no cuts. It lives in the lock, which holds only under the same settings.
    cuts = held.model_dump()["cuts"] or held.settings.model_dump(exclude_defaults=True)
    pinned = {
        "split": held.settings.model_dump(include={"by", "column"}, exclude_none=True) | cuts,
        "tags": tags.model_dump(mode="json", exclude_defaults=True) | {"targets": listed},
    }
    lines = yaml.safe_dump(pinned, sort_keys=False, allow_unicode=True).splitlines()
    return "".join(f"    {line}\n" for line in lines)
