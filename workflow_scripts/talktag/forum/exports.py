"""Export files of any age or layout, as rows with the same columns; and which rows are copies of one comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from talktag.errors import InputError
from talktag.files.columns import MissingColumn, plain_name
from talktag.files.dates import parse_dates
from talktag.files.documents import Documents, dig
from talktag.files.ids import keys_of, tidy_ids
from talktag.files.tables import read_table
from talktag.settings import limits
from talktag.settings.sections import Forum

# Each column's name in current Talk, in legacy Talk and in a plain table.
COLUMNS = {
    "subject_id": ("comment_focus_id", "focus_id", "subject_id"),
    "body": ("comment_body", "body"),
    "created_at": ("comment_created_at", "created_at"),
    "user": ("comment_user_login", "user_name", "user_login", "user"),
    "comment_id": ("comment_id",),
    "focus_type": ("comment_focus_type", "focus_base_type", "focus_type"),
    "board": ("board_title", "board"),
}
THREAD_IDS = ("board_id", "discussion_id")
# Talk finds a thread by these two, without the project's name, which no export gives.
THREADS = "https://www.zooniverse.org/talk/"
LEGACY_MARK = "focus_base_type"
NOTES_DESCRIPTION = "General comment threads about individual subjects"
TALKS_FILE_NAME = re.compile(r"project-\d+-comments_(\d{4}-\d\d-\d\d)(?:\.\w+)+")
LONG_AGO = pd.Timestamp(0, tz="UTC")
# Withdrawals account for a handful of an older export's comments, or for this share. A file that lacks more is partial.
HANDFUL = 10
SHARE_WITHDRAWN = 0.2


@dataclass(frozen=True)
class Export:
    path: Path
    legacy: bool
    from_talk: bool  # it has the columns of Talk's own exports, so it may hold a whole project
    date: pd.Timestamp  # it was made no earlier than this


def read_export(path: Path, forum: Forum) -> tuple[Export, pd.DataFrame]:
    named = forum.columns.model_dump(exclude_none=True)
    columns = COLUMNS | {column: (name,) for column, name in named.items()}
    columns |= {"tags": ("tags",), "legacy": (LEGACY_MARK,)}
    columns |= {"thread": ("discussion_title",), "description": ("board_description",)}
    columns |= {name: (name,) for name in THREAD_IDS}
    optional = columns.keys() - {"subject_id", "body", *named}
    try:
        rows = read_table(path, columns, optional, forum.encoding, reshape=_flatten, unquoted=_is_legacy)
    except MissingColumn as error:
        if plain_name("taggable_id") in map(plain_name, error.header):
            raise InputError(
                f"{path}: is Talk's tags export, which has no comments. "
                "Name it under forum.tags, and the comments export under forum.comments."
            ) from error
        raise
    legacy, from_talk = "legacy" in rows, {"comment_id", "created_at", "focus_type", "board"} <= set(rows)
    if not legacy:  # in any other table, "tags" could mean anything
        rows["tags"] = ""
    if "focus_type" not in rows:
        rows["focus_type"] = "Subject"
    rows = rows.reindex(columns=[*COLUMNS, "tags", "thread", "description", *THREAD_IDS], fill_value="").astype("str")
    rows["subject_id"] = tidy_ids(rows["subject_id"], path)
    rows["notes_title"] = rows.pop("thread").str.strip() == "Subject " + rows["subject_id"]
    rows["notes_description"] = rows.pop("description").str.strip() == NOTES_DESCRIPTION
    board, thread = (rows.pop(name).str.strip().str.replace(r"[.,]00?$", "", regex=True) for name in THREAD_IDS)
    rows["thread"] = (board + "/" + thread).where(board.str.isdecimal() & thread.str.isdecimal() & from_talk, "")
    too_long = rows.index[rows["body"].str.len() > limits.COMMENT_CHARACTERS]
    if len(too_long):
        raise InputError(
            f"{path}, row {too_long[0]}: the comment is over the limit of {limits.COMMENT_CHARACTERS:,} "
            "characters. Look there for a quote left open."
        )
    rows = rows.assign(
        comment_id=tidy_ids(rows["comment_id"], path),
        created_at=parse_dates(rows["created_at"], path, forum.date_order),
        body=pd.concat([rows["body"][:0], *map(_tidy_bodies, in_blocks(rows["body"]))]),
        user=rows["user"].str.strip().str.normalize("NFC"),
        board=rows["board"].str.strip().str.normalize("NFKC"),
    )
    dated = TALKS_FILE_NAME.fullmatch(path.name)
    dates: list[Any] = [rows["created_at"].max(), pd.to_datetime(dated[1] if dated else "", utc=True, errors="coerce")]
    return Export(path, legacy, from_talk, max(filter(pd.notna, dates), default=LONG_AGO)), rows


def _tidy_bodies(bodies: pd.Series) -> pd.Series:
    # Normalising takes quadratic time in the accents piled on one letter. Python's `re` has no class for them.
    trimmed = pc.replace_substring_regex(pa.array(bodies), r"(\pM{8})\pM+", r"\1")
    tidy = pd.Series(trimmed, bodies.index, dtype="str")
    return tidy.str.replace(r"\r\n?", "\n", regex=True).str.strip().str.normalize("NFC")


def in_blocks(bodies: pd.Series, size: int = 10_000) -> Iterator[pd.Series]:
    """As Python's strings, a whole column takes several times the memory."""
    return (bodies.iloc[start : start + size] for start in range(0, len(bodies), size))


def is_subject(focus_types: pd.Series) -> pd.Series:
    """Legacy Talk also has subtypes, such as RadioSubject."""
    types = pd.Series(focus_types.unique(), dtype="str")
    return focus_types.isin(types[types.str.normalize("NFKC").str.contains(r"(?i)subject\W*$")].tolist())


def _is_legacy(header: list[str]) -> bool:
    return plain_name(LEGACY_MARK) in map(plain_name, header)


def _flatten(documents: Documents) -> Iterator[dict[str, Any]]:
    """Turn each legacy discussion into one record per comment, and pass other records through."""
    for document in documents:
        comments = document.get("comments")
        if not (isinstance(comments, list) or isinstance(document.get("focus"), dict)):
            yield document
            continue
        for comment in comments if isinstance(comments, list) else ():
            tags = dig(comment, ["tags"]) or []
            yield {
                "focus_id": dig(document, ["focus", "_id"]),
                LEGACY_MARK: dig(document, ["focus", "base_type"]) or dig(document, ["focus", "type"]),
                "board": _board(document.get("board")),
                "comment_id": dig(comment, ["_id"]),
                "tags": [tag.get("_id") if isinstance(tag, dict) else tag for tag in tags],
                **{key: dig(comment, [key]) for key in ("body", "created_at", "user_name")},
            }


def _board(board: Any) -> Any:
    """Without an id there is no board: the thread is the short comments under the picture."""
    return dig(board, ["_id"]) and (board.get("title") or board.get("category") or board["_id"])


@dataclass(frozen=True)
class Copies:
    exports: list[Export]  # oldest first
    rows: pd.DataFrame  # in that order; those of one comment share an `identity`
    withdrawn: pd.Series  # of each row
    messages: list[str]


def read_copies(forum: Forum) -> Copies:
    exports, rows = _joined([read_export(path, forum) for path in forum.comments])
    missing: dict[tuple[int, int], pd.Series] = {}
    messages = []
    for newer, older in permutations(range(len(exports)), 2):
        new, old = exports[newer], exports[older]
        if not new.from_talk or (old.from_talk and old.date > new.date):
            continue
        later, earlier = (
            rows.loc[(rows["export"] == number) & (rows["comment_id"] != ""), ["identity", "created_at", "board"]]
            for number in (newer, older)
        )
        earlier = _expected_in(later, earlier[earlier["created_at"] < new.date])
        absent = earlier[~earlier["identity"].isin(later["identity"])]
        if len(absent) == len(earlier):  # nothing in common: another project, or another period
            continue
        if _look_withdrawn(absent, len(earlier), later["created_at"].min()):
            missing[newer, older] = absent["identity"]
        elif old.from_talk:
            messages.append(
                f"{new.path.name} lacks {len(absent):,} of {len(earlier):,} comments in {old.path.name}, so it is "
                "taken for a part of an export, and they are kept. If it is a full export, list it alone."
            )
    replaced = {older for newer, older in missing if exports[newer].date > exports[older].date}
    withdrawn = pd.Series(False, rows.index)
    for (newer, _), identities in missing.items():
        if newer not in replaced:
            withdrawn |= rows["identity"].isin(identities)
    return Copies(exports, rows, withdrawn, messages)


def _joined(read: list[tuple[Export, pd.DataFrame]]) -> tuple[list[Export], pd.DataFrame]:
    """Talk's exports go by their dates. Other tables may hold any period, so they also keep their listed order."""
    places, latest = [], LONG_AGO
    for export, _ in read:
        latest = latest if export.from_talk else max(latest, export.date)
        places.append((export.date if export.from_talk else latest, export.from_talk))
    ordered = [read[number] for number in sorted(range(len(read)), key=places.__getitem__)]
    tables = [_identified(table).assign(export=np.int16(number)) for number, (_, table) in enumerate(ordered)]
    rows = pd.concat(tables, ignore_index=True)
    on_subject = is_subject(rows.pop("focus_type")) & (rows["key"] != "")
    return [export for export, _ in ordered], rows.assign(
        identity=pd.factorize(rows["identity"])[0], on_subject=on_subject
    )


def _identified(rows: pd.DataFrame) -> pd.DataFrame:
    """Add what makes a comment the same one in another export: its id, or else what it holds."""
    keys = keys_of(rows["subject_id"])
    rows = rows.assign(key=keys, identity=keys + "/" + rows["comment_id"])
    unnumbered = rows.loc[rows["comment_id"] == "", ["key", "body", "user", "created_at"]]
    if len(unnumbered):
        # Its author and time of day tell a comment apart, even once it is edited or deleted.
        times = unnumbered["created_at"]
        unnumbered.loc[(unnumbered["user"] != "") & (times > times.dt.normalize()), "body"] = ""
        content = pd.util.hash_pandas_object(unnumbered, index=False)
        # Within one file, two volunteers may well have written the same thing.
        repeat = content.groupby(content).cumcount()
        rows.loc[unnumbered.index, "identity"] = content.astype("str") + "/" + repeat.astype("str")
    return rows


def _expected_in(later: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """An export that was cut down to one board says nothing of the others."""
    if later["board"].nunique() > 1:
        return earlier
    return earlier[earlier["board"].isin(earlier["board"][earlier["identity"].isin(later["identity"])].unique())]


def _look_withdrawn(absent: pd.DataFrame, expected: int, first_comment: pd.Timestamp) -> bool:
    starts_later = (absent["created_at"] < first_comment).sum() > HANDFUL
    return not starts_later and len(absent) <= max(min(HANDFUL, expected / 2), SHARE_WITHDRAWN * expected)
