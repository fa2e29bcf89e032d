"""What the audit tells a user about the choice of tags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from talktag.errors import sample
from talktag.labels.names import normalise
from talktag.labels.proposals import related_tags
from talktag.labels.spelling import NEAR_MISS_COLUMNS
from talktag.labels.targets import CleanedTags
from talktag.labels.typos import edit_distance
from talktag.settings.sections import WILDCARD, Target

LISTED = 12


@dataclass(frozen=True)
class Advice:
    near_misses: pd.DataFrame  # first the spellings that match nothing
    related: pd.DataFrame
    messages: list[str]


def advise(cleaned: CleanedTags, configured: Sequence[Target], ignore: Sequence[str]) -> Advice:
    """`configured` are the targets as the user wrote them, wildcards included."""
    unused = _unused_spellings(cleaned, configured, ignore)
    near_misses = cleaned.near_misses[~cleaned.near_misses["tag"].isin(unused["tag"].map(normalise))]
    related = related_tags(cleaned.vocabulary.usual_spellings(), cleaned.subjects, cleaned.target_of)
    lopsided = cleaned.support[cleaned.support["busiest_share"] > 0.5]
    lists = {
        "These spellings match no tag (audit/near_misses.csv)": [
            f"{row.tag!r} (nearest: {row.similar_to!r})" for row in unused.itertuples()
        ],
        "These tags may belong under a target's `from` (audit/related_tags.csv)": [
            f"{row.tag!r} under {row.target!r}" for row in related[related["target"] != ""].itertuples()
        ],
        "One volunteer gave most of (audit/targets.csv)": [
            f"{row.target!r} ({row.busiest_share:.0%})" for row in lopsided.itertuples()
        ],
    }
    messages = [
        f"{lead}: {', '.join(items[:LISTED])}{' and more' if items[LISTED:] else ''}."
        for lead, items in lists.items()
        if items
    ]
    return Advice(
        pd.concat([unused, near_misses]) if len(unused) else near_misses,
        related,
        [*_about_matches(cleaned, configured), *messages],
    )


def _unused_spellings(cleaned: CleanedTags, configured: Sequence[Target], ignore: Sequence[str]) -> pd.DataFrame:
    """As near misses, each with the nearest tag that is in use."""
    vocabulary, rows = cleaned.vocabulary, []
    listed = [(each, target.name) for target in configured for each in target.sources]
    for spelling, place in [*listed, *((each, None) for each in ignore)] if len(vocabulary.tags) else ():
        if not vocabulary.named_by([spelling], negated=place is None):
            nearest = vocabulary.nearest(spelling)
            edits, subjects = edit_distance(normalise(spelling), nearest), cleaned.subjects.get(nearest, 0)
            rows.append(
                (spelling, nearest, edits, 0, subjects, f"listed under {place or 'ignore'}, but matches no tag")
            )
    return pd.DataFrame(rows, columns=NEAR_MISS_COLUMNS)


def _about_matches(cleaned: CleanedTags, configured: Sequence[Target]) -> Iterator[str]:
    vocabulary, usual = cleaned.vocabulary, cleaned.vocabulary.usual_spellings()
    for target in configured:
        for spelling in target.spellings:
            if spelling != target.name and WILDCARD in spelling:
                tags = [tag for tag in vocabulary.matching(spelling) if tag in cleaned.subjects.index]
                taken = [usual[tag] for tag in tags if cleaned.target_of[tag] == target.name]
                left = [f"{usual[t]!r} to {cleaned.target_of[t]!r}" for t in tags if usual[t] not in taken]
                leaves = f"; it leaves {', '.join(left)}" if left else ""
                more = " and more (audit/tags.csv)" if taken[LISTED:] else ""
                if tags:
                    yield f"{spelling!r} gives {target.name!r} {sample(taken, LISTED) or 'no tag'}{more}{leaves}."
            elif (tag := vocabulary.cleaned(spelling)) in usual and tag not in cleaned.subjects.index:
                yield f"{spelling!r} is under tags.ignore, so it does not count for {target.name!r}."
