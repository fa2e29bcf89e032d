"""Which subjects are in the forum, in the catalogue, or in both."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.errors import InputError, sample
from talktag.files.blocks import sorted_by
from talktag.files.dates import UTC_TIME
from talktag.files.ids import among, sort_keys

Blocks = Callable[[], Iterable[pd.DataFrame]]


def crossmatch(
    comments: pd.DataFrame | None,
    tags: pd.DataFrame | None,
    catalogue: Blocks | None,
    scratch: Path,
) -> Iterator[pd.DataFrame]:
    """One row per subject, in id order. A subject with a comment or a label counts as in the forum."""
    sources = [table[["key", "subject_id"]] for table in (comments, tags) if table is not None]
    forum = pd.concat(sources) if sources else pd.DataFrame(columns=["key", "subject_id"], dtype="str")
    forum = forum.drop_duplicates("key")
    if comments is None:
        comments = pd.DataFrame({"key": pd.Series(dtype="str"), "created_at": pd.Series(dtype=UTC_TIME)})
    activity = comments.groupby("key")["created_at"].agg(comments="size", first_comment="min", last_comment="max")

    def described(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.merge(activity.reset_index(), on="key", how="left")
        order = sort_keys(rows["subject_id"], as_numbers)
        return rows.assign(comments=rows["comments"].fillna(0).astype(int), order=order)

    as_numbers = all(rows["subject_id"].str.fullmatch("[0-9]+").all() for rows in with_status(forum, catalogue))
    blocks = map(described, with_status(forum, catalogue))
    return (rows.drop(columns="order") for rows in sorted_by(blocks, "order", scratch))


def with_status(forum: pd.DataFrame, catalogue: Blocks | None) -> Iterator[pd.DataFrame]:
    """The catalogue's subjects, and then those of the `forum` that it lacks."""
    if not catalogue:
        yield forum.assign(status="matched", ra=np.nan, dec=np.nan)
        return
    unmatched = forum
    for rows in catalogue():
        matched = among(rows["key"], forum["key"])
        unmatched = unmatched[~among(unmatched["key"], rows["key"][matched])]
        yield (rows := rows.assign(status=np.where(matched, "matched", "catalogue_only")))
    if len(forum) and len(unmatched) == len(forum):
        raise InputError(
            f"No subject id is in both the forum or labels ({sample(forum['subject_id'], 3)}) and the "
            f"catalogue ({sample(rows['subject_id'], 3)}). Check that catalogue.id names the right column."
        )
    # With the catalogue's columns.
    yield pd.concat([rows.head(1), unmatched.assign(status="forum_only")]).iloc[1:]


def forum_only(subjects: pd.DataFrame, tags: pd.DataFrame) -> pd.DataFrame:
    """The subjects that volunteers discussed and the catalogue lacks, most discussed first."""
    found = subjects[subjects["status"] == "forum_only"]
    tags = tags[among(tags["key"], found["key"])]
    names: dict[str, set[str]] = {}
    for key, cleaned in zip(tags["key"].tolist(), tags["cleaned"].tolist(), strict=True):
        names.setdefault(key, set()).add(cleaned)
    found = found.assign(tags=[";".join(sorted(names.get(key, ()))) for key in found["key"].tolist()])
    columns = ["subject_id", "tags", "comments", "first_comment", "last_comment"]
    return found[columns].sort_values("comments", ascending=False, kind="stable")
