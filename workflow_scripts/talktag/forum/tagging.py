"""Who put which tag on which subject: from the comments, or from one of Talk's two exports of tags."""

from pathlib import Path

import pandas as pd

from talktag.files.errors import InputError
from talktag.files.ids import keys_of, tidy_ids
from talktag.files.tables import read_table
from talktag.forum.exports import in_blocks, is_subject
from talktag.forum.hashtags import SHORTEST_IN_TALK, find_hashtags, raw_tag
from talktag.forum.privacy import without_addresses
from talktag.settings.forum import ALL_BOARDS, Forum

COLUMNS = ["key", "subject_id", "comment_id", "user", "identity", "raw"]
# Each column's name in the export of hashtags, then in that of votable tags, which has a row per vote.
EXPORTED = {
    "subject_id": ("taggable_id",),
    "type": ("taggable_type",),
    "raw": ("name", "tag_name"),
    "comment_id": ("comment_id",),
    "user": ("user_login", "voter_login"),
    "deleted": ("tag_deleted",),
}
NO_COMMENT = -1


def find_tags(forum: Forum, rows: pd.DataFrame, kept: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The tags, given all `rows` of the comments and those that are `kept`; and what to tell the user."""
    if not forum.tags:
        return _typed(kept), []
    tags = _read(forum.tags, forum.encoding)
    if "deleted" in tags:  # votable tags stand beside the comments, not in them
        voted = tags[~tags["deleted"].str.strip().str.lower().isin(["true", "t", "1"])]
        return pd.concat([_typed(kept), voted.assign(identity=NO_COMMENT)[COLUMNS]], ignore_index=True), []

    ids = tags["comment_id"]
    identity = ids.map(kept[kept["comment_id"] != ""].drop_duplicates("comment_id").set_index("comment_id")["identity"])
    unseen = (ids == "") | ids.map(rows["comment_id"].value_counts()).isna()
    # A comment that we have not seen may be on any board. Among older ones, it has been withdrawn.
    if (rows["board"] == "").all():
        trusted = unseen
    else:
        newer = pd.to_numeric(ids, errors="coerce") > pd.to_numeric(rows["comment_id"], errors="coerce").max()
        every_board = forum.boards == ALL_BOARDS and not forum.exclude_boards
        trusted = unseen & (newer | (rows["comment_id"] == "").all()) & every_board
    used = tags.assign(identity=identity.fillna(NO_COMMENT).astype(int))[identity.notna() | trusted][COLUMNS]
    short = _typed(kept[kept["body"].str.contains(r"#\w\w\b")]).loc[
        lambda each: each["raw"].str.len() < SHORTEST_IN_TALK
    ]
    short = short[~short["raw"].isin(used["raw"].unique())]  # in case Talk comes to take them
    with_short = pd.concat([used, short], ignore_index=True)
    if not (lost := (unseen & ~trusted).sum()):
        return with_short, []
    message = (
        f"{forum.tags.name}: {lost:,} tags are left out, as their comments are not in forum.comments "
        "and may be private or withdrawn. Export both on the same day, or remove forum.tags."
    )
    if used.empty:
        raise InputError(message)
    return with_short, [message]


def _typed(comments: pd.DataFrame) -> pd.DataFrame:
    places, raws = [], []
    bodies = (body for block in in_blocks(comments["body"]) for body in block.tolist())
    for place, (body, listed) in enumerate(zip(bodies, comments["tags"].tolist(), strict=True)):
        found = find_hashtags(without_addresses(body, "@"))
        if listed:
            found = list(dict.fromkeys([*found, *filter(None, map(raw_tag, listed.split(";")))]))
        places += [place] * len(found)
        raws += found
    return comments[COLUMNS[:-1]].iloc[places].assign(raw=pd.array(raws, dtype="str"))


def _read(path: Path, encoding: str) -> pd.DataFrame:
    rows = read_table(path, EXPORTED, {"comment_id", "user", "deleted"}, encoding)
    if "comment_id" not in rows and "deleted" not in rows:
        raise InputError(f"{path}: has no column 'comment_id'. Name Talk's export of tags with all of its columns.")
    rows = rows.assign(**{name: "" for name in ("comment_id", "user") if name not in rows})[is_subject(rows["type"])]
    rows = rows.assign(**{name: tidy_ids(rows[name], path) for name in ("subject_id", "comment_id")})
    return rows.assign(
        key=keys_of(rows["subject_id"]),
        raw=rows["raw"].map(raw_tag).astype("str"),
        user=rows["user"].str.strip().str.normalize("NFC"),
    ).query("key != '' and raw != ''")
