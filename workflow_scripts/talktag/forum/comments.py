"""All of a data set's exports as one table of comments about subjects, with no one named in it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from talktag.errors import InputError
from talktag.forum.boards import (
    UNUSED_BOARDS,
    BoardError,
    board_table,
    first_boards,
    left_out_message,
    on_excluded_boards,
    on_other_boards,
)
from talktag.forum.exports import Copies, in_blocks, read_copies
from talktag.forum.hashtags import malformed_hashtags
from talktag.forum.privacy import Scrubber, pseudonyms
from talktag.forum.tagging import DENIED, DOUBTFUL, denial_table, find_tags, with_use
from talktag.settings.sections import Forum

DELETED = "This comment has been deleted"
WITHDRAWN, OTHER_BOARD = "gone from a newer export", "on a board that is not used"
# A login that this many volunteers use as a hashtag is one of the project's own words.
USERS_OF_A_WORD = 3


@dataclass(frozen=True)
class ForumTables:
    comments: pd.DataFrame  # key, subject_id, comment_id, created_at, thread, user, body; oldest first
    uses: pd.DataFrame  # key, subject_id, comment_id, identity, created_at, raw, use, user; of each hashtag
    denials: pd.DataFrame  # raw, uses, denied, doubtful, denied_on
    counts: pd.DataFrame  # outcome, comments
    boards: pd.DataFrame  # board, comments, used; those that are not used share one row
    known_boards: list[str]  # for the lock to hold
    messages: list[str]  # they name boards that may be private, so they are not for a report or a log

    @property
    def hashtags(self) -> pd.DataFrame:
        """Without those that are denied."""
        given = self.uses[self.uses["use"] != DENIED]
        return given[["key", "subject_id", "comment_id", "raw", "user"]].reset_index(drop=True)


def read_forum(forum: Forum, known_boards: list[str] | None = None) -> ForumTables:
    """With `exclude_boards` alone, a board that is not among the `known_boards` of an earlier reading is left out."""
    copies = read_copies(forum)
    known_boards = known_boards or first_boards(copies.rows, copies.exports)
    rows, outcomes, messages = copies.rows, _outcomes(copies, forum, known_boards), list(copies.messages)
    kept = rows[outcomes == "kept"].sort_values("created_at", kind="stable")
    left_out = rows["board"][outcomes == OTHER_BOARD]
    boards = pd.concat([board_table(kept["board"], True), board_table(left_out[left_out != ""], False)])
    if not boards["used"].all():
        messages.append(left_out_message(boards))
        if kept.empty:
            raise BoardError(f"{forum.comments[0]}: no comment is left. {messages[-1]}")
        unused = {"board": [UNUSED_BOARDS], "comments": boards["comments"][~boards["used"]].sum(), "used": False}
        boards = pd.concat([boards[boards["used"]], pd.DataFrame(unused)])
    if kept.empty:
        raise InputError(f"{forum.comments[0]}: none of its {len(rows)} rows is a comment about a subject.")
    counts = {
        outcome: count
        for outcome, count in outcomes.value_counts(sort=False).items()
        if count or outcome not in (WITHDRAWN, OTHER_BOARD)
    }
    if WITHDRAWN in counts:
        messages.append(f"Comments left out because a newer full export no longer has them: {counts[WITHDRAWN]:,}.")

    tags, about_tags = find_tags(forum, rows, kept)
    tags = with_use(tags, kept)
    users = tags.groupby("raw")["user"].nunique()
    scrub = Scrubber({*rows["user"].unique(), *tags["user"].unique()}, users.index[users >= USERS_OF_A_WORD])
    personal = tags["raw"].isin(list(filter(scrub.names_someone, users.index)))
    remarks = {"without a tag that names someone": personal}
    remarks |= {f"with a {use} hashtag": ~personal & (tags["use"] == use) for use in (DENIED, DOUBTFUL)}
    counts |= {f"kept, {what}": tags["identity"][flags].nunique() for what, flags in remarks.items() if flags.any()}
    denials = denial_table(tags := tags[~personal])
    if len(denials):
        about_tags.append(
            f'Hashtags: {denials[DENIED].sum():,} denied ("not a #tag") and left out, '
            f'{denials[DOUBTFUL].sum():,} doubtful ("#tag?") and kept. See audit/denials.csv.'
        )

    writers, taggers = pseudonyms(kept["user"], tags["user"])
    bodies = (pd.Series(map(scrub, block.tolist()), block.index, dtype="str") for block in in_blocks(kept["body"]))
    comments = kept[["key", "subject_id", "comment_id", "created_at", "thread"]]
    comments = comments.assign(user=writers, body=pd.concat(bodies))
    marked = comments["body"][comments["body"].str.contains("#", regex=False)]
    if malformed := list(filter(None, map(malformed_hashtags, marked.tolist()))):
        counts["kept, with a malformed hashtag"] = len(malformed)
        uses = Counter(tag[:40] for each in malformed for tag in sorted(each))
        listed = ", ".join(f"#{tag} ({count:,})" for tag, count in uses.most_common(10))
        about_tags.append(
            "A hashtag follows white space, and has 2 to 40 letters from a to z or digits. "
            f"These uses do not, so they are not read as typed: {listed}."
        )
    return ForumTables(
        comments.reset_index(drop=True),
        tags.assign(user=taggers).merge(kept[["identity", "created_at"]], how="left", on="identity"),
        denials,
        pd.DataFrame(counts.items(), columns=["outcome", "comments"]),
        boards.reset_index(drop=True),
        known_boards,
        messages + about_tags,
    )


def _outcomes(copies: Copies, forum: Forum, known_boards: Collection[str]) -> pd.Series:
    """Why each row is dropped, or "kept". Of a comment's copies the newest counts, unless any is withdrawn."""
    rows = copies.rows

    def in_any_copy(flags: pd.Series) -> pd.Series:
        return rows["identity"].isin(rows["identity"][flags])

    reasons = {
        "repeated": rows["identity"].duplicated(keep="last"),
        "deleted": in_any_copy(rows["body"] == DELETED),
        WITHDRAWN: copies.withdrawn,
        "excluded board": in_any_copy(on_excluded_boards(rows, forum)),
        "empty": (rows["body"] == "") & (rows["tags"] == ""),
        "not about a subject": ~rows["on_subject"],
        OTHER_BOARD: in_any_copy(on_other_boards(rows, copies.exports, forum, known_boards)),
    }
    outcomes: pd.Series = pd.Series("kept", rows.index, dtype=pd.CategoricalDtype(["kept", *reasons]))
    for reason, applies in reversed(reasons.items()):
        outcomes.loc[applies.index[applies]] = reason
    return outcomes


CAPTION = "Tags, comments and words per subject, over all subjects that were discussed or labelled."


def table_2(forum_subjects: pd.DataFrame, comments: pd.DataFrame | None) -> pd.DataFrame:
    counts = {"Unique tags": forum_subjects["distinct_tags"]}
    if comments is not None:
        words = pd.Series([len(body.split()) for body in comments["body"].tolist()], comments["key"])
        counts["Comments"] = forum_subjects["comments"]
        counts["Word count"] = words.groupby("key").sum().reindex(forum_subjects["key"], fill_value=0)
    table = pd.DataFrame({name: values.describe().drop("count") for name, values in counts.items()}).T
    table.columns = ["Mean", "Std Dev", "Min", "25%", "50%", "75%", "Max"]
    return table.rename_axis("per subject").reset_index()
