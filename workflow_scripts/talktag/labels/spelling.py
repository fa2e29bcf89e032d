"""Settling how each tag is spelt: by rule, and by the user's file of corrections."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from talktag.errors import InputError
from talktag.files.tables import read_table
from talktag.forum.hashtags import raw_tag
from talktag.labels.names import normalise
from talktag.labels.typos import close_pairs, objection

PLURAL_ENDINGS = (("", "s"), ("s", "ses"), ("x", "xes"), ("ch", "ches"), ("sh", "shes"), ("y", "ies"), ("a", "ae"))
SHORTEST_SINGULAR = 3
NEAR_MISSES_PER_TAG = 3
NEAR_MISS_COLUMNS = ["tag", "similar_to", "edits", "subjects", "similar_subjects", "kept_apart_because"]


@dataclass(frozen=True)
class Spellings:
    tags: pd.DataFrame  # raw, cleaned, reason
    near_misses: pd.DataFrame


def correct(raw: str, corrections: Mapping[str, str]) -> str | None:
    """The user's spelling for a tag, from its own row or from that of a punctuation variant."""
    variants = (corrections[other] for other in sorted(corrections) if normalise(other) == normalise(raw))
    return corrections.get(raw) or next(variants, None)


def respell(
    counts: Mapping[str, int], named: Collection[str] = (), corrections: Mapping[str, str] | None = None
) -> Spellings:
    """Clean raw tags, given how many subjects carry each. Tags that are `named` keep their spelling."""
    corrections = corrections or {}
    corrected = {normalise(raw): cleaned for raw, cleaned in sorted(corrections.items(), reverse=True)}
    fixed = {*map(normalise, named), *corrected, *corrected.values()}
    totals = Counter(dict.fromkeys(fixed, 0))
    usual_raw = {tag: tag for tag in fixed}
    for raw in sorted(counts, key=lambda raw: (counts[raw], raw)):
        totals[normalise(raw)] += counts[raw]
        usual_raw[normalise(raw)] = raw
    totals.pop("", None)

    kept_apart = {tag for tag, cleaned in corrected.items() if tag == cleaned}
    moves = _plurals(totals, fixed, kept_apart)
    for tag, (head, _) in moves.items():
        totals[head] += totals[tag]
    near_misses = _move_typos(moves, totals, usual_raw, fixed)

    rows = []
    for raw in sorted(counts):
        tag = normalise(raw)
        cleaned, reason = moves.get(tag, (tag, "unchanged" if tag == raw else "special characters removed"))
        if tag in corrected:
            cleaned, reason = corrections.get(raw, corrected[tag]), "corrections file"
        elif corrected.get(cleaned, cleaned) != cleaned:
            cleaned, reason = corrected[cleaned], f"{reason}, then corrections file"
        rows.append((raw, cleaned, reason if cleaned else "no letters or digits"))
    unsettled = [miss for miss in near_misses if miss[0] not in corrected]
    return Spellings(
        pd.DataFrame(rows, columns=["raw", "cleaned", "reason"], dtype="str"),
        pd.DataFrame(unsettled, columns=NEAR_MISS_COLUMNS),
    )


def _plurals(totals: Counter[str], fixed: set[str], kept_apart: set[str]) -> dict[str, tuple[str, str]]:
    """Join each singular and plural under the one that is named, or else the more frequent."""
    moves: dict[str, tuple[str, str]] = {}
    heads: set[str] = set()
    for singular in sorted(totals):
        for ending, plural_ending in PLURAL_ENDINGS:
            pair = {singular, singular.removesuffix(ending) + plural_ending}
            regular = singular.endswith(ending) and (ending or not singular.endswith("s"))
            if not regular or len(singular) < SHORTEST_SINGULAR or singular[-1].isdigit():
                continue
            if not pair <= totals.keys() or pair <= fixed or pair & kept_apart or pair & moves.keys():
                continue
            other, head = sorted(pair, key=lambda tag: (tag in fixed, tag in heads, totals[tag], -len(tag)))
            if other not in heads:
                moves[other] = head, f"singular or plural of {head}"
                heads.add(head)
    return moves


def _move_typos(
    moves: dict[str, tuple[str, str]], totals: Counter[str], usual_raw: dict[str, str], fixed: set[str]
) -> list[tuple[str, str, int, int, int, str]]:
    """Add misspellings to `moves`, commonest tags first, and return the near misses."""
    head_of = {tag: moves.get(tag, (tag,))[0] for tag in totals}
    plurals_of = defaultdict(list)
    for tag, (head, _) in moves.items():
        plurals_of[head].append(tag)
    rank = {tag: place for place, tag in enumerate(sorted(totals, key=lambda tag: (-totals[tag], tag)))}
    neighbours = defaultdict(list)
    for tag, other, edits in close_pairs(frozenset(totals)):
        if tag not in moves and rank[head_of[other]] < rank[tag]:
            neighbours[tag].append((edits, rank[head_of[other]], other))

    near_misses = []
    for tag in sorted(neighbours, key=rank.__getitem__):
        verdicts: dict[str, tuple[int, str | None]] = {}
        for edits, _, other in sorted(neighbours[tag])[:10]:
            head = head_of[other]
            if head not in moves and head not in verdicts:  # merges do not chain
                reason = objection(usual_raw[tag], usual_raw[other], edits, totals[tag], totals[head])
                verdicts[head] = edits, reason or ("named in the configuration" if tag in fixed else None)
        safe = [head for head, (_, reason) in verdicts.items() if reason is None]
        nearest = [head for head in safe if verdicts[head][0] == verdicts[safe[0]][0]]
        if nearest and len(fixed.intersection(nearest)) <= 1:
            moves |= dict.fromkeys([tag, *plurals_of[tag]], (nearest[0], f"misspelling of {nearest[0]}"))
            continue
        for head, (edits, reason) in list(verdicts.items())[:NEAR_MISSES_PER_TAG]:
            near_misses.append((tag, head, edits, totals[tag], totals[head], reason or "as near to another tag"))
    return sorted(near_misses, key=lambda miss: (miss[2], -miss[4], -miss[3], miss[0]))


def read_corrections(path: Path, encoding: str = "utf-8") -> dict[str, str]:
    """Raw spellings, each with the cleaned tag that the user wants for it."""
    corrections: dict[str, str] = {}
    rows = read_table(path, {"raw": ("raw",), "cleaned": ("cleaned",)}, encoding=encoding)
    for line, typed, wanted in rows.itertuples():
        # The apostrophe is ours, on a row pasted from the audit.
        raw, cleaned = raw_tag(typed.removeprefix("'")), normalise(wanted)
        if not normalise(raw) or not cleaned:
            raise InputError(f"{path}, line {line}: needs both tags. To keep a tag as it is, write it twice.")
        if corrections.setdefault(raw, cleaned) != cleaned:
            raise InputError(
                f"{path}, line {line}: {raw!r} is already corrected to {corrections[raw]!r}. Keep one row."
            )
    for raw, cleaned in corrections.items():
        if corrections.get(cleaned, cleaned) != cleaned:
            raise InputError(
                f"{path}: {raw!r} becomes {cleaned!r}, which becomes {corrections[cleaned]!r}. "
                "Corrections do not chain: give each tag its final spelling."
            )
    return corrections
