"""The parts of comments that a search compares with its words."""

import re
from collections.abc import Sequence

import pandas as pd

from talktag.dataset.text import prepare_texts
from talktag.files.ids import all_digits, among, sort_keys
from talktag.forum.hashtags import ANY_HASHTAG
from talktag.settings.inputs import PROSE

# From a negation to the end of its clause. "Not sure if it is bent" denies nothing.
_DENIAL = re.compile(
    r"\b(?:no|not|never|neither|nor|without|cannot|\w+n['’]t|(?:is|do|does|ca)nt)\b"
    r"(?! (?:\w+ )?(?:sure|certain|know|idea|only|tell)\b)(?:(?! but\b| just\b)[^.,;:!?])*"
)


def as_words(texts: Sequence[str]) -> list[str]:
    """Plain prose, in which `#bent_tail` is "bent tail"."""
    spelt = [ANY_HASHTAG.sub(lambda tag: re.sub(r"[#_-]+", " ", tag[0]), text).replace("\n", ". ") for text in texts]
    return prepare_texts(spelt, PROSE)


def denies(words: str) -> bool:
    return bool(_DENIAL.search(words))


def passages(comments: pd.DataFrame) -> pd.DataFrame:
    """Each `body` as plain `text`. One that `denies` something is there twice: whole, and without what it denies.

    To a sentence encoder, "no precursor" means nearly the same as "precursor".
    """
    whole = comments[["subject_id", "body"]]
    whole = whole.assign(text=pd.Series(as_words(whole["body"].tolist()), whole.index, "str"))
    whole["denies"] = whole["text"].map(denies).astype(bool)
    rest = whole[whole["denies"]]
    rest = rest.assign(text=prepare_texts([_DENIAL.sub("", text) for text in rest["text"]], PROSE), denies=False)
    both = pd.concat([whole, rest]).astype({"text": "str"})
    return both[both["text"] != ""].drop_duplicates(["subject_id", "text", "denies"])


def subjects_to_index(comments: pd.DataFrame, catalogue: pd.DataFrame | None) -> pd.DataFrame:
    """The catalogue's subjects, or the forum's if there is none."""
    if catalogue is None:
        forum = comments[["key", "subject_id"]].drop_duplicates("key")
        forum = forum.sort_values("subject_id", key=lambda ids: sort_keys(ids, all_digits(ids)), ignore_index=True)
        return forum.assign(ra=float("nan"), dec=float("nan"))
    return catalogue[["key", "subject_id", "ra", "dec"]]


def about(rows: pd.DataFrame, subjects: pd.DataFrame) -> pd.DataFrame:
    """The rows on those subjects, under their ids."""
    subjects = subjects.loc[among(subjects["key"], rows["key"]), ["key", "subject_id"]]
    return rows.drop(columns="subject_id").merge(subjects, on="key").drop(columns="key")


def with_text(subjects: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """All that `found`, the passages, affirm of each subject, a line each."""
    texts = found[~found["denies"]].groupby("subject_id")["text"].agg("\n".join)
    return subjects.assign(text=texts.reindex(subjects["subject_id"], fill_value="").to_numpy())
