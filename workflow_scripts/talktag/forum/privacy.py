"""Taking people out of the forum before any other stage sees it."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from talktag.english import inflected_words

_ADDRESS_OR_MENTION = re.compile(r"[\w.+%'-]{1,64}@[\w-]+(?:\.[\w-]+)+|@[\w.-]*\w")
_PROFILE_LINK = re.compile(r"(?<=/users/)[\w.%-]+")
_TOKEN = re.compile(r"\w+(?:[.-]+\w+)*")
_WORD = re.compile(r"\w+")
SHORTEST_LOGIN = 3


def pseudonyms(logins: pd.Series) -> pd.Series:
    """Numbered by first appearance. Unlike a hash, this cannot be undone with a list of logins."""
    numbers, _ = pd.factorize(logins.where(logins != ""))
    return pd.Series([f"volunteer_{n + 1}" if n >= 0 else "" for n in numbers], logins.index, dtype="str")


class Scrubber:
    """Removes e-mail addresses, mentions, and logins typed without an @."""

    def __init__(self, logins: Iterable[str], vocabulary: Collection[str] = ()) -> None:
        # A volunteer called "spiral" must not cost the forum that word.
        names = {login.strip().lower() for login in logins}
        names = {name for name in names if len(name) >= SHORTEST_LOGIN and re.search(r"[^\W\d]", name)}
        names = names.difference(inflected_words(), vocabulary) if names else names
        self.names = {name for name in names if _TOKEN.fullmatch(name)}
        self.first_words = {_WORD.findall(name)[0] for name in names}
        phrases = sorted(names - self.names, key=len, reverse=True)
        self.phrases = re.compile(rf"(?<![\w#])(?:{'|'.join(map(re.escape, phrases)) or '(?!)'})(?!\w)", re.I)

    def names_someone(self, token: str) -> bool:
        token = token.lower()
        return token in self.names or not self.names.isdisjoint(re.split(r"[.-]+", token))

    def __call__(self, body: str) -> str:
        if "@" in body:
            body = _ADDRESS_OR_MENTION.sub(" ", body)
        if "/users/" in body:
            body = _PROFILE_LINK.sub("", body)
        if self.first_words and not self.first_words.isdisjoint(_WORD.findall(body.lower())):
            body = self.phrases.sub(" ", body)
            body = _TOKEN.sub(lambda token: " " if self.names_someone(token[0]) else token[0], body)
        return body
