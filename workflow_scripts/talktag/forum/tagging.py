"""Who put which tag on which subject, from the comments or Talk's exports of tags; and who denied or doubted it.

A denial costs a label, so it must lead straight up to the tag: "not a #lens", but not "not sure why. Nice #lens".
"""

import re
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.files.ids import keys_of, tidy_ids
from talktag.files.tables import read_table
from talktag.forum.exports import in_blocks, is_subject
from talktag.forum.hashtags import HASHTAG, SHORTEST_IN_TALK, find_hashtags, raw_tag
from talktag.forum.privacy import without_addresses
from talktag.settings.sections import ALL_BOARDS, Forum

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
DENIED, DOUBTFUL = "denied", "doubtful"
# Only this many characters on each side of a tag are read, which keeps the time linear.
CONTEXT = 100

# Without its article, "not real #artefact" means that it is one.
_A = r"(?:(?:an?|any) (?:(?:real|true|actual) )?)?"
_REALLY = r"(?:(?:really|actually|even|quite|exactly) )?"
_IT_IS = r"(?:that )?(?:(?:it|this|that|there)(?: is|'?s| was)|(?:these|those|they) are) "
_SIGN_OF = rf"(?:(?:signs?|evidence|traces?|hints?) (?:of|for) {_A})?"
# After these a negation asks, supposes or ends a phrase: "why not a", "may not be a", "lens or not".
_NOT_AFTER = "".join(
    rf"(?<!\b{words} )"
    for words in ("why", "if", "or", "may", "might", "is it", "is this", "is that", "think", "guess", "hope")
)
_NOT = r"(?:not|cannot|(?:is|are|was|were|does|do|did|ca|ai)n'?t)"
_DENIALS = (
    rf"no (?:(?:obvious|clear|visible|apparent|real) )?{_SIGN_OF}",
    rf"{_NOT} {_REALLY}(?:be |(?:see|find) |(?:look|seem|appear) (?:like|to be) |likely (?:to be )?)?{_A}{_SIGN_OF}",
    rf"(?:do not|don'?t) {_REALLY}(?:think|believe) {_IT_IS}{_REALLY}{_A}",
    rf"would(?: not|n'?t) (?:call (?:it|this|that) |say {_IT_IS}){_A}",
    rf"i doubt {_IT_IS}{_A}",
    rf"(?:non|neither|nor|without|rather than|instead of|nothing like|unlikely(?: to be)?) {_A}",
    rf"more like(?:ly)? [^,;]{{1,40}} than {_A}",
)
_DENIED_BEFORE = re.compile(rf"(?<![\w#'-]){_NOT_AFTER}(?:{'|'.join(_DENIALS)})(?:#[\w-]+ n?or {_A})*$")
_DENIED_AFTER = re.compile(r" ?\?+ (?:no|nope|probably not|i don'?t think so)(?:[.,!]|$)")
_HEDGES = "maybe|perhaps|possibl[ey]|probabl[ey]|potential(?:ly)?|may|might|could|unsure"
_DOUBTED_BEFORE = re.compile(rf"(?<![\w#-])(?:{_HEDGES}|not (?:sure|certain))\b[^,;]*$")
_DOUBTED_AFTER = re.compile(rf"[^.,;!\n#]*\?|[ ,(]*(?:{_HEDGES}|not sure)(?:[.,!)]|$)")
# Every phrase above holds one of these, so that most comments need no closer look.
_CUES = (
    rf"(?i)\?|n['’]?t(?:\b|_)|(?:\b|_)(?:{_HEDGES}|no[tnr]?|cannot|nothing|neither|without|than|instead|unlikely|doubt)"
    r"(?:\b|_)"
)
_EMPHASIS = re.compile(r"\*+|\b_+|_+\b")
_SPACES = re.compile(r"[^\S\n]+")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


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


def denied_and_doubted(body: str) -> dict[str, str]:
    """A tag that the comment uses several times goes by its most positive use."""
    uses: dict[str, set[str]] = {}
    for found in HASHTAG.finditer(body):
        before = _SENTENCE_END.split(_plain(body[max(0, found.start() - CONTEXT) : found.start()]))[-1]
        after = _plain(body[found.end() : found.end() + CONTEXT])
        if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after):
            use = DENIED
        else:
            use = DOUBTFUL if _DOUBTED_BEFORE.search(before) or _DOUBTED_AFTER.match(after) else ""
        uses.setdefault(found[1].lower(), set()).add(use)
    return {tag: DOUBTFUL if DOUBTFUL in found else DENIED for tag, found in uses.items() if "" not in found}


def with_use(tags: pd.DataFrame, comments: pd.DataFrame) -> pd.DataFrame:
    """Add each tag's `use` in the comment of the same `identity`: denied, doubtful or empty."""
    cued = comments.loc[comments["body"].str.contains(_CUES), ["identity", "body"]]
    found = [
        (identity, tag, use)
        for identity, body in zip(cued["identity"].tolist(), cued["body"].tolist(), strict=True)
        if "#" in body
        for tag, use in denied_and_doubted(body).items()
    ]
    uses = pd.DataFrame(found, columns=["identity", "raw", "use"]).astype({"identity": int, "raw": "str", "use": "str"})
    return tags.merge(uses, how="left", on=["identity", "raw"]).fillna({"use": ""})


def denial_table(tags: pd.DataFrame) -> pd.DataFrame:
    """Each tag that was ever denied or doubted: its uses, and the subjects on which to check the denials."""
    uses = tags[tags["raw"].isin(tags["raw"][tags["use"] != ""].unique())]
    flags = {use: uses["use"] == use for use in (DENIED, DOUBTFUL)}
    table = uses[["raw"]].assign(uses=1, **flags).groupby("raw").sum()
    subjects = uses[flags[DENIED]].groupby("raw")["subject_id"].agg(lambda ids: ";".join(ids.unique()))
    table["denied_on"] = subjects.reindex(table.index, fill_value="")
    return table.sort_values([DENIED, DOUBTFUL], ascending=False, kind="stable").reset_index()


def _plain(text: str) -> str:
    return _SPACES.sub(" ", _EMPHASIS.sub("", text.lower().replace("’", "'")))
