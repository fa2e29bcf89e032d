"""The one exception that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from pathlib import Path


class InputError(Exception):
    """A mistake in a file or setting. The message is one line: where, what, and the fix."""


@contextmanager
def refusing(path: Path, fault: str, *errors: type[Exception]) -> Iterator[None]:
    """Report a library's `errors` as this `fault` of the file. `{}` in it stands for the library's own words."""
    try:
        yield
    except errors as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path}: {fault.replace('{}', cause)}") from error


def sample(values: Iterable[object], count: int = 5) -> str:
    """The first few values, short enough to quote in a message."""
    return ", ".join(repr(str(value)[:60]) for value in islice(values, count))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
