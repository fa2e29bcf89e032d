"""For each tag: what the catalogue tagger found, missed and added."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from talktag.files.ids import among, keys_of
from talktag.images.lists import Entry, images_of
from talktag.images.thumbnails import thumbnail_url
from talktag.labels.matrix import indicator_matrix
from talktag.labels.pairs import labels_in
from talktag.labels.verdict_files import read_verdicts
from talktag.model.predictions import Predictions
from talktag.report.rendering import link_to

PER_GALLERY = 6
# Keeps the report small, however many tags and images there are.
MOST_THUMBNAILS = 600
THUMBNAIL_PIXELS = 480  # enough to enlarge


@dataclass(frozen=True)
class Card:
    subject_id: str
    link: str | None
    pictures: list[str]
    tags: list[str]
    note: str


@dataclass(frozen=True)
class Gallery:
    title: str
    total: int | None
    cards: list[Card]


def waiting_in(check_files: Iterable[str]) -> pd.Series:
    """The keys of the drawn subjects that have yet to be judged, by a person who must not know the answer."""
    return read_verdicts(check_files)["key"]


def card_maker(
    subjects: pd.DataFrame, listed: Iterable[Entry], kinds: Mapping[str, str], link: str | None
) -> Callable[[str, str], Card]:
    by_id, thumbnail = subjects.drop_duplicates("subject_id").set_index("subject_id"), cache(thumbnail_url)
    images = images_of(listed, by_id.index.tolist())

    def card(subject_id: str, note: str) -> Card:
        (row,) = by_id.index.get_indexer(pd.Index([subject_id]))
        pictures = [thumbnail(images[name][row], kind, THUMBNAIL_PIXELS) for name, kind in kinds.items()]
        return Card(
            subject_id, link_to(subject_id, link), list(filter(None, pictures)), list(by_id["tags"].iloc[row]), note
        )

    return card


def galleries(
    scored: pd.DataFrame,
    test: pd.DataFrame,
    tags: Sequence[str],
    card: Callable[[str, str], Card],
    images: int,
    waiting: pd.Series,
) -> dict[str, list[Gallery]]:
    """`scored` holds the catalogue tagger's held-out scores, and each subject's `tags` and `denied` ones.

    The subjects that are `waiting` in a draw are counted, and not shown.
    """
    count = max(2, min(PER_GALLERY, MOST_THUMBNAILS // (4 * len(tags) * max(images, 1))))
    pairs = Predictions.from_table(scored).long_form(tags)
    pairs["given"], pairs["denied"] = (indicator_matrix(scored[name], tags).ravel() for name in ("tags", "denied"))
    pairs["test"] = among(pairs["subject_id"], test["subject_id"])
    pairs["familiar"] = scored["familiar"].to_numpy(bool).repeat(len(tags))
    pairs["hidden"] = among(keys_of(pairs["subject_id"]), waiting)
    known = labels_in(test).known

    def gallery(title: str, rows: pd.DataFrame, counted: bool = True) -> Gallery:
        shown = rows.loc[~rows["hidden"], ["subject_id", "probability", "familiar"]].head(count).to_numpy()
        cards = [card(each, f"probability {chance:.2f}" if usual else "unfamiliar") for each, chance, usual in shown]
        return Gallery(title, len(rows) if counted else None, cards)

    found = {}
    for index, tag in enumerate(tags):
        ranked = pairs[pairs["tag"] == tag].sort_values("probability", ascending=False, kind="stable")
        tested = ranked[among(ranked["subject_id"], test["subject_id"][known[:, index]])]
        found[tag] = [
            gallery("Found: labelled so, and the tagger agrees", tested[tested["predicted"] & tested["given"]]),
            gallery(
                "Missed: labelled so, but the tagger does not give it",
                tested[~tested["predicted"] & tested["given"]][::-1],
            ),
            gallery("Given by the tagger, without the label", tested[tested["predicted"] & ~tested["given"]]),
            gallery(
                "Worth a look: the likeliest of the other subjects that lack the label",
                ranked[ranked["familiar"] & ~(ranked["given"] | ranked["denied"] | ranked["test"])],
                counted=False,
            ),
        ]
    return found
