"""Hashtags, as Talk itself finds them, and those of two characters, such as #SN, which it passes over."""

import re
import unicodedata

HASHTAG = re.compile(r"(?<!\S)#([A-Za-z0-9_-]{3,40}|(?:[A-Za-z][A-Za-z0-9]|[0-9][A-Za-z])(?![\w-]))")
SHORTEST_IN_TALK = 3
# Neither a number nor a part of a link.
_MEANT_AS_HASHTAG = re.compile(r"(?<![\w/#&=])#([^\W\d_][\w-]*)")
# Wider than Talk's rule: a malformed tag gives the answer away just as well.
ANY_HASHTAG = re.compile(r"(?<!#)#++[\w-]+")


def find_hashtags(body: str) -> list[str]:
    """The distinct tags of one comment, in lower case and in order."""
    return list(dict.fromkeys(tag.lower() for tag in HASHTAG.findall(body)))


def malformed_hashtags(body: str) -> set[str]:
    """Such as (#lens), #x and #галактика."""
    return {tag.lower() for tag in _MEANT_AS_HASHTAG.findall(body)}.difference(find_hashtags(body))


def raw_tag(typed: str) -> str:
    """A tag from a tags column or a labels table, spelt as a hashtag would be recorded."""
    return " ".join(unicodedata.normalize("NFKC", typed).strip().lstrip("#").lower().split())
