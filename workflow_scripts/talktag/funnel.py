"""From every discussed subject to the data set: who is lost where, and the lines that pin what is left."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd
import yaml

from talktag.config import Split
from talktag.split import SPLITS, assign_splits

MOVED = "moved to a later split, to join an identical image"


@dataclass(frozen=True)
class Selection:
    dataset: pd.DataFrame
    funnel: pd.DataFrame
    cuts: dict[str, str]


def select_subjects(
    forum_subjects: pd.DataFrame, manifests: Sequence[pd.DataFrame], targets: Mapping[str, list[str]], split: Split
) -> Selection:
    """Subjects without a target tag are left out: forum tags are positive-only, so they are no negatives."""
    steps = {"discussed or labelled": forum_subjects}
    subjects = steps["with any tag"] = forum_subjects[forum_subjects["distinct_tags"] > 0]
    subjects = steps["with a target tag"] = subjects[subjects["tags"].map(len) > 0]
    subjects = steps["in the catalogue"] = subjects[subjects["status"] == "matched"]
    digests = [table[table["problem"] == ""].set_index("subject_id")["digest"] for table in manifests]
    for usable in digests:
        subjects = steps["with readable images"] = subjects[subjects["subject_id"].isin(usable.index)]

    dataset, cuts = assign_splits(subjects, split, [usable[subjects["subject_id"]] for usable in digests])
    steps |= {name: dataset[dataset["split"] == name] for name in SPLITS}
    if dataset["moved"].any():
        steps[MOVED] = dataset[dataset["moved"]]
    rows = []
    for step, table in steps.items():
        counts = Counter(chain.from_iterable(table["tags"]))
        rows.append({"step": step, "subjects": len(table)} | {name: counts[name] for name in targets})
    return Selection(dataset.drop(columns="moved"), pd.DataFrame(rows), cuts)


def pins(targets: Mapping[str, list[str]], tags: Mapping[str, str], split: Split, cuts: dict[str, str]) -> str:
    """Whole `split` and `tags` sections, so they carry over the other settings of `tags`."""
    listed = [{"name": name} | ({"from": others} if others else {}) for name, (_, *others) in targets.items()]
    pinned = {
        "split": split.model_dump(include={"by", "column"}, exclude_none=True) | cuts,
        "tags": {**tags, "targets": listed},
    }
    lines = yaml.safe_dump(pinned, sort_keys=False, allow_unicode=True).splitlines()
    return "".join(f"    {line}\n" for line in lines)
