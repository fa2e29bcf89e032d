"""When two tags a few edits apart are safely one tag. Edit distance alone would join `wat` and `nat`."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import combinations
from os.path import commonprefix

import Levenshtein

from talktag.forum.english import base_words, inflected_words
from talktag.labels.names import normalise

SHORTEST = 6
LONG = 12
INDEXED_LETTERS = 24
FREQUENCY_RATIO = 3
NEGATIONS = ("a", "an", "de", "il", "im", "in", "ir", "no", "un")
# A numeral ends a word, or follows a word that astronomers number.
_NUMERAL = re.compile(r"\d+|(?:\bfr|type|class|seyfert)[ivx]+[abc]?|[ivx]+\b")


@lru_cache(1)  # choosing the `top` targets cleans the same tags twice
def close_pairs(tags: frozenset[str]) -> list[tuple[str, str, int]]:
    """Each pair within one edit, or two if both are long enough for that to be a slip; both ways round."""
    # Tags two edits apart become equal if two letters are dropped from each, so most pairs need no comparing.
    sharing = defaultdict(list)
    for tag in tags:
        shortened = {tag[:INDEXED_LETTERS]}
        for _ in range(1 if len(tag) < SHORTEST else 2):
            shortened |= {each[:place] + each[place + 1 :] for each in shortened for place in range(len(each))}
        for each in shortened:
            sharing[each].append(tag)
    pairs = []
    for tag, other in {pair for group in sharing.values() for pair in combinations(group, 2)}:
        edits = edit_distance(tag, other)
        if edits == 1 or (edits == 2 and min(len(tag), len(other)) >= SHORTEST):
            pairs += [(tag, other, edits), (other, tag, edits)]
    return pairs


def edit_distance(first: str, second: str) -> int:
    """Levenshtein's, but a swap of neighbours at the first or the last difference is one edit."""
    edits = Levenshtein.distance(first, second)
    for one, other in ((first, second), (first[::-1], second[::-1])) if 1 < edits <= 4 else ():
        place = len(commonprefix([one, other]))
        if one[place : place + 2] == other[place : place + 2][::-1]:
            edits = min(edits, 1 + edit_distance(one[place + 2 :], other[place + 2 :]))
    return edits


def objection(rare: str, common: str, edits: int, rare_count: int, common_count: int) -> str | None:
    """Why `rare` may not be taken for a misspelling of `common`, if it may not. Both are raw spellings."""
    rare_words, common_words = words_of(rare), words_of(common)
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
    if rare[:-1] == common[:-1] and rare[:-1] in base_words() and common not in inflected_words():
        return "another letter after a word"  # classA and classB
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


def words_of(raw: str) -> list[str]:
    return list(filter(None, map(normalise, re.split(r"[\W_]+", raw))))


def _negates(longer: str, shorter: str) -> bool:
    return any(
        longer == shorter[:cut] + prefix + shorter[cut:]
        and (cut == 0 or (cut > 2 and {shorter[:cut], shorter[cut:]} <= base_words()))
        for prefix in NEGATIONS
        for cut in range(len(shorter))
    )
