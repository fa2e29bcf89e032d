"""When two tags a few edits apart are safely one tag. Edit distance alone would join `wat` and `nat`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from talktag.english import base_words, inflected_words
from talktag.tags.names import normalise

SHORTEST = 6
LONG = 12
FREQUENCY_RATIO = 3
NEGATIONS = ("a", "an", "de", "il", "im", "in", "ir", "no", "un")
# A numeral ends a word, or follows a word that astronomers number.
_NUMERAL = re.compile(r"\d+|(?:\bfr|type|class|seyfert)[ivx]+[abc]?|[ivx]+\b")


def close_pairs(tags: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """Each pair within one edit, or two if both are long enough for that to be a slip; both ways round."""
    by_length = defaultdict(list)
    for tag in tags:
        by_length[len(tag)].append(tag)
    for length, group in by_length.items():
        others = [tag for near in range(length - 2, length + 3) for tag in by_length.get(near, ())]
        for start in range(0, len(group), 1000):
            distances = cdist(group[start : start + 1000], others, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8)
            for row, column in zip(*np.nonzero((distances > 0) & (distances <= 2)), strict=True):
                tag, other, edits = group[start + row], others[column], int(distances[row, column])
                if edits == 1 or min(len(tag), len(other)) >= SHORTEST:
                    yield tag, other, edits


def objection(rare: str, common: str, edits: int, rare_count: int, common_count: int) -> str | None:
    """Why `rare` may not be taken for a misspelling of `common`, if it may not. Both are raw spellings."""
    rare_words, common_words = _words(rare), _words(common)
    rare, common = normalise(rare), normalise(common)
    if max(len(rare), len(common)) < SHORTEST:
        return "too short"
    if edits > 1 and min(len(rare), len(common)) < LONG:
        return "two edits in a short tag"
    if rare[0] != common[0]:
        return "another first letter"
    if common_count < FREQUENCY_RATIO * rare_count:
        return "similar frequency"
    if rare in inflected_words():
        return "an English word"
    if len(rare_words) != len(common_words):
        rare_words, common_words = [rare], [common]
    if _NUMERAL.findall(" ".join(rare_words)) != _NUMERAL.findall(" ".join(common_words)):
        return "another number"
    for first, second in zip(rare_words, common_words, strict=True):
        if first != second and max(len(first), len(second)) <= 3:
            return "another abbreviation"
        if _negates(first, second) or _negates(second, first):
            return "a negating prefix"
    return None


def _words(raw: str) -> list[str]:
    return list(filter(None, map(normalise, re.split(r"[\W_]+", raw))))


def _negates(longer: str, shorter: str) -> bool:
    return any(
        longer == shorter[:cut] + prefix + shorter[cut:]
        and (cut == 0 or (cut > 2 and {shorter[:cut], shorter[cut:]} <= base_words()))
        for prefix in NEGATIONS
        for cut in range(len(shorter))
    )
