"""What the text models see of a subject's comments."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from talktag.errors import InputError
from talktag.forum.hashtags import ANY_HASHTAG
from talktag.settings.inputs import TextPreparation

_LINK_TARGET = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|\]\([^()]*\)|(?:https?://|www\.)\S+")
_MARKDOWN = re.compile(r"[*`\[\]#]+")
# spaCy takes quadratic time in the length of a word.
_LONG_WORD = re.compile(r"(?<!\S)(\S{500})\S+")


def join_comments(comments: pd.DataFrame, subjects: pd.DataFrame) -> pd.DataFrame:
    """Each forum subject's comments as one text, in the comments' own order, which is by time."""
    bodies: dict[str, list[str]] = {}
    for key, body in zip(comments["key"].tolist(), comments["body"].tolist(), strict=True):
        bodies.setdefault(key, []).append(body)
    subjects = subjects[subjects["status"] != "catalogue_only"]
    texts = ["\n".join(bodies.get(key, ())) for key in subjects["key"].tolist()]
    return pd.DataFrame({"subject_id": subjects["subject_id"].to_numpy(), "text": texts}, dtype="str")


def prepare_texts(texts: Sequence[str], how: TextPreparation) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    untagged = [ANY_HASHTAG.sub(" ", unicodedata.normalize("NFKC", text).lower()) for text in distinct]
    if how.style == "lemmas":
        prepared = _lemmas(untagged, how.spacy_pipeline)
    else:
        prepared = [_prose(text, keep_lines=how.style == "lines") for text in untagged]
    return list(map(dict(zip(distinct, prepared, strict=True)).__getitem__, texts))


def _prose(text: str, keep_lines: bool) -> str:
    text = _MARKDOWN.sub(" ", _LINK_TARGET.sub(" ", text))
    lines = (" ".join(line.split()) for line in (text.splitlines() if keep_lines else [text]))
    return "\n".join(line for line in lines if re.search(r"\w", line))


@cache
def _spacy(pipeline: str | None) -> Any:
    import spacy

    if pipeline is None:
        nlp = spacy.blank("en")
        nlp.add_pipe("lemmatizer", config={"mode": "lookup"})
        nlp.initialize()
        return nlp
    try:
        return spacy.load(pipeline, exclude=["parser", "ner"])
    except OSError as error:
        raise InputError(
            f"spacy_pipeline: {pipeline!r} is not installed. Run `python -m spacy download {pipeline}`."
        ) from error


def _lemmas(texts: list[str], pipeline: str | None) -> list[str]:
    nlp = _spacy(pipeline)
    nlp.max_length = max(nlp.max_length, *map(len, texts), 0)
    return [
        " ".join(token.lemma_.lower() for token in doc if not (token.is_stop or token.is_punct or token.is_space))
        for doc in nlp.pipe(_LONG_WORD.sub(r"\1", text) for text in texts)
    ]
