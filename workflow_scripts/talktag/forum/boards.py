"""Which boards are used. Talk exports private boards without marking them."""

import json
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from talktag.errors import InputError, did_you_mean, sample
from talktag.forum.exports import Export
from talktag.machine.digests import text_digest
from talktag.settings.sections import ALL_BOARDS, MAY_BE_PRIVATE, Forum

NOTES_TITLE = "notes"
NO_BOARD, UNUSED_BOARDS = "(no board)", "(boards that are not used)"
# Moderators move a few notes to other boards.
SHARE_OF_NOTES = 0.9


class BoardError(InputError):
    """Its message holds titles that may be private."""


def on_excluded_boards(rows: pd.DataFrame, forum: Forum) -> pd.Series:
    return _on_boards(rows["board"], forum.exclude_boards, "exclude_boards", forum)


def board_digests(titles: Iterable[str]) -> list[str]:
    """To know a board again without writing its title down."""
    return [text_digest(title)[:16] for title in _plain(titles)]


def first_boards(rows: pd.DataFrame, exports: Sequence[Export]) -> list[str]:
    """The digests of those in the oldest export of each Talk, legacy and current: what `exclude_boards` chose among."""
    boards = rows.loc[rows["board"] != "", ["export", "board"]].drop_duplicates()
    oldest = boards.groupby(boards["export"].map(lambda number: exports[number].legacy))["export"].transform("min")
    return sorted(set(board_digests(boards["board"][boards["export"] == oldest])))


def on_other_boards(rows: pd.DataFrame, exports: Sequence[Export], forum: Forum, known: Collection[str]) -> pd.Series:
    """Rows on a board that is not in use. A comment is where the last export that gives it a board has it."""
    if forum.boards == ALL_BOARDS:
        return pd.Series(False, rows.index)
    placed = rows["board"] != ""
    placed &= ~rows["identity"].where(placed).duplicated(keep="last")
    if forum.boards:
        return placed & ~_on_boards(rows["board"], forum.boards, "boards", forum)
    if forum.only_excludes:
        titles = rows["board"].unique().tolist()
        new = [title for title, digest in zip(titles, board_digests(titles), strict=True) if digest not in known]
        return placed & rows["board"].isin(new)

    comments = rows.loc[rows["on_subject"], ["export", "board", "user", "notes_title", "notes_description"]]
    comments = comments[comments["board"] != ""]
    found = [_notes_board(comments[comments["export"] == number]) for number in range(len(exports))]
    other = placed.copy()
    for number, export in enumerate(exports):
        own = placed & (rows["export"] == number)
        notes = own & rows["board"].isin([title for title in ([found[number]] if found[number] else found) if title])
        unknown = rows["board"][own & rows["on_subject"]]
        if len(unknown) and not (found[number] or notes.any() or export.legacy):
            raise BoardError(
                f"{export.path}: cannot tell which board is the one for subject notes. "
                + left_out_message(board_table(unknown, False))
            )
        other &= ~notes
    return other


def board_table(titles: pd.Series, used: bool) -> pd.DataFrame:
    counts = titles.value_counts().rename({"": NO_BOARD}).sort_index()
    return counts.rename_axis("board").reset_index(name="comments").assign(used=used)


def left_out_message(boards: pd.DataFrame) -> str:
    """For the terminal only."""
    left_out = boards[~boards["used"]].sort_values("comments", ascending=False, kind="stable")
    listed = ", ".join(f"{title!r} ({count:,})" for title, count in left_out[["board", "comments"]].to_numpy()[:10])
    largest = left_out["board"].iloc[0]
    titles = [*(title for title in boards["board"][boards["used"]] if title != NO_BOARD), largest]
    return (
        f"Comments on these boards are left out, as {MAY_BE_PRIVATE}: {listed}. "
        f"If {largest!r} is public, this line under `forum` adds it: "
        f"boards: {json.dumps(list(dict.fromkeys(titles)), ensure_ascii=False)}"
    )


def _notes_board(comments: pd.DataFrame) -> str | None:
    """By what Talk gives that board: a description, a title, and threads called "Subject <id>"."""
    boards = comments.groupby("board").agg(
        described=("notes_description", "any"),
        notes=("notes_title", "sum"),
        comments=("notes_title", "size"),
        writers=("user", "nunique"),
    )
    mostly_notes = boards["notes"] > boards["comments"] / 2
    # Only the team writes on a private board, however many threads it has.
    has_the_notes = (
        mostly_notes
        & (boards["notes"] >= SHARE_OF_NOTES * boards["notes"].sum())
        & (boards["writers"] == boards["writers"].max())
    )
    titled = (mostly_notes | (not has_the_notes.any())) & (boards.index.str.lower() == NOTES_TITLE)
    candidates = boards["described"] | titled | has_the_notes
    for sign in (boards["described"], titled, has_the_notes):
        if (candidates & sign).any():
            candidates &= sign
    return str(candidates.idxmax()) if candidates.sum() == 1 else None


def _plain(titles: Iterable[str]) -> list[str]:
    return [unicodedata.normalize("NFKC", title.strip()).lower() for title in titles]


def _on_boards(boards: pd.Series, titles: list[str], key: str, forum: Forum) -> pd.Series:
    known = sorted(filter(None, boards.unique()))
    for title, plain in zip(titles, _plain(titles), strict=True):
        if plain not in _plain(known):
            shown = [board for board in known if board.lower() not in _plain(forum.exclude_boards)]
            raise BoardError(
                f"forum.{key}: the export has no board {title!r}.{did_you_mean(title, shown)} "
                f"Its boards, of which no log is kept as {MAY_BE_PRIVATE}, are: {sample(shown, 20) or 'none'}."
            )
    return boards.isin([board for board in known if board.lower() in _plain(titles)])
