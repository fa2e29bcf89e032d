"""Labels with their ratings, from the topic-labelling paper's release or from a project's own rating sheets.

A table of labels has the COLUMNS. `kind` is text or picture, `terms` are the topic's own, and a picture
has an `image`. `rating` is from 0 to 3, or NaN.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from talktag.errors import InputError
from talktag.files.arrays import load_arrays, save_arrays
from talktag.files.columns import Columns
from talktag.files.ids import require_ids, tidy_ids
from talktag.files.outputs import SIMULATED
from talktag.files.tables import read_table
from talktag.images.refs import NO_IMAGE, ImageFile, Located
from talktag.images.thumbnails import thumbnail_url
from talktag.settings.sections import TopicRatings

COLUMNS = {
    "topic": "",
    "terms": "",
    "kind": "",
    "label": "",
    "image": NO_IMAGE,
    "caption": "",
    "pagerank": np.nan,
    "rating": np.nan,
}
KINDS = ("text", "picture")
TOP_RATING = 3
A_RATING = f"a rating from 0 to {TOP_RATING}"

TERM_COLUMNS = [f"term{index}" for index in range(10)]

# From domains that no Zooniverse forum is about. Sheets in use hold these, so only ever add to them.
CONTROLS = (
    *("mortgage rates", "sourdough baking", "offside rule", "jazz piano", "income tax", "wedding planning"),
    *("car insurance", "chess openings", "nail polish", "airline loyalty points", "kitchen tiling", "poker strategy"),
)
HIGHEST_FOR_A_CONTROL = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidates:
    """Labels of one kind, one row each."""

    rows: np.ndarray  # where each is in its table
    topics: np.ndarray
    ratings: np.ndarray
    topic_vectors: np.ndarray
    label_vectors: np.ndarray
    caption_vectors: np.ndarray
    features: np.ndarray  # the paper's, for text: letter trigrams, PageRank, overlap, length
    extra_features: np.ndarray  # ours, for the tuned rater

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(values[rows] for values in vars(self).values()))


def label_table(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        **{name: pd.Series([blank] * len(rows), rows.index) for name, blank in COLUMNS.items() if name not in rows}
    )


def save_features(labels: dict[str, Candidates], path: Path | str) -> None:
    save_arrays(
        {f"{kind}/{name}": values for kind, each in labels.items() for name, values in vars(each).items()}, path
    )


def load_features(path: Path | str) -> dict[str, Candidates]:
    arrays, _ = load_arrays(path)
    kinds = [kind for kind in KINDS if f"{kind}/rows" in arrays]
    return {kind: Candidates(*(arrays[f"{kind}/{field.name}"] for field in fields(Candidates))) for kind in kinds}


def read_ratings(settings: TopicRatings) -> pd.DataFrame:
    """The paper's, as a table of labels. A picture's `image` is missing unless the user has the images."""

    def read(path: Path, *columns: str) -> pd.DataFrame:
        names = {column: (column, f"{column}_id") for column in columns}
        return _read_cells(path, names, settings.encoding, header_optional=True)

    names = {name: (name,) for name in ["topic_id", *TERM_COLUMNS]}
    topics = read_table(settings.topics, names, TERM_COLUMNS[1:], settings.encoding)
    ids = require_ids(topics.pop("topic_id"), settings.topics)
    terms = {topic: " ".join(" ".join(row).split()) for topic, row in zip(ids, topics.to_numpy(), strict=True)}
    tables = []
    for kind, name in (("text", settings.text), ("picture", settings.images)):
        if name:
            rows = read(name, "topic", "label", "rating")
            topic = require_ids(rows["topic"], name)
            if not (known := topic.isin(list(terms))).all():
                line = rows.index[~known][0]
                raise InputError(f"{name}, line {line}: topic {topic[line]!r} is not in {settings.topics.name}.")
            label = rows["label"].map(_last_two_parts) if kind == "picture" else rows["label"]
            rating = _numbers(rows["rating"], name)
            tables.append(rows.assign(topic=topic, terms=topic.map(terms), kind=kind, label=label, rating=rating))
    table = label_table(pd.concat(tables, ignore_index=True))
    pictures = table["kind"] == "picture"
    if settings.image_folder:
        table["image"] = table["image"].mask(
            pictures, table["label"].map(lambda label: ImageFile(f"{settings.image_folder}/{label}"))
        )
    if settings.captions:
        rows = read(settings.captions, "label", "caption")
        captions = dict(zip(rows["label"].map(_last_two_parts), rows["caption"], strict=True))
        table["caption"] = table["label"].map(captions).fillna("").astype("str")
    if settings.pagerank:
        rows = read(settings.pagerank, "label", "pagerank")
        ranks = _numbers(rows["pagerank"], settings.pagerank, "a PageRank", np.inf)
        titles = rows["label"].str.lower().str.replace("_", " ")
        table["pagerank"] = table["label"].str.lower().map(dict(zip(titles, ranks, strict=True)))
    return table


def _read_cells(path: Path, columns: Columns, encoding: str, **options: Any) -> pd.DataFrame:
    rows = read_table(path, columns, encoding=encoding, **options)
    return rows.apply(lambda cells: cells.str.split().str.join(" ").astype("str"))


def _numbers(cells: pd.Series, path: Path, what: str = A_RATING, highest: float = TOP_RATING) -> pd.Series:
    values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    if not (valid := values.between(0, highest)).all():
        line = cells.index[~valid][0]
        raise InputError(f"{path}, line {line}: {cells[line][:40]!r} is not {what}.")
    return values.astype(float)


def _last_two_parts(path: str) -> str:
    return "/".join([part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")][-2:])


def rating_sheet(candidates: pd.DataFrame, seed: int) -> pd.DataFrame:
    """As in the paper, each topic has a control label, which screens the raters. Nothing marks it."""
    topics = candidates[["topic", "terms"]].drop_duplicates()
    controls = topics.assign(kind="text", label=np.resize(CONTROLS, len(topics)))
    rows = pd.concat([candidates[controls.columns], controls]).sample(frac=1, random_state=seed)
    return rows.sort_values(["topic", "kind"], ascending=[True, False], kind="stable").assign(rater="", rating="")


def picture_page(candidates: pd.DataFrame, kind: str, simulated: bool) -> str:
    """The sheet's pictures, for raters to look at."""
    parts = ['<!doctype html><meta charset="utf-8"><title>Pictures to rate</title><h1>Pictures to rate</h1>']
    parts += [f"<p>{SIMULATED}.</p>"] * simulated
    for (topic, terms), rows in candidates[candidates["kind"] == "picture"].groupby(["topic", "terms"]):
        parts.append(f"<h2>{topic}. {escape(str(terms))}</h2>")
        for label, image in rows.sort_values("label")[["label", "image"]].to_numpy():
            picture = f'<img alt="" src="{thumbnail_url(image, kind, 320)}"><figcaption>{escape(label)}</figcaption>'
            parts.append(f'<figure style="display:inline-block;margin:6px">{picture}</figure>')
    return "\n".join(parts)


def read_sheets(paths: Sequence[Path], encoding: str, pictures: Mapping[str, Located]) -> pd.DataFrame:
    """A table of labels with their mean ratings. A sheet holds its topics' terms, so it outlives the topics."""
    if not paths:
        return label_table(pd.DataFrame(index=[]))
    rows = pd.concat([_read_sheet(path, encoding) for path in paths], ignore_index=True)
    rows = rows.drop_duplicates(["rater", "terms", "kind", "label"], keep="last")
    control = (rows["kind"] == "text") & rows["label"].isin(CONTROLS)
    failed = (rows["rating"][control] > HIGHEST_FOR_A_CONTROL).groupby(rows["rater"]).mean()
    careless = failed.index[failed > 0.5]
    log.info("%d of %d raters are dropped for their control ratings", len(careless), rows["rater"].nunique())
    kept = rows[~control & ~rows["rater"].isin(careless)]
    if kept.empty:
        raise InputError(
            f"{paths[0]}: no ratings are left. {len(careless)} raters scored over half of their controls above 1."
        )
    means = label_table(kept.groupby(["terms", "kind", "label"])["rating"].mean().reset_index())
    by_key = {subject_id.lower(): image for subject_id, image in pictures.items()}
    images = [
        by_key.get(label, NO_IMAGE) if kind == "picture" else NO_IMAGE
        for kind, label in means[["kind", "label"]].to_numpy()
    ]
    means["image"] = pd.Series(images, means.index, dtype=object)
    return means


def _read_sheet(path: Path, encoding: str) -> pd.DataFrame:
    columns = {name: (name,) for name in ("terms", "kind", "label", "rater", "rating")}
    rows = _read_cells(path, columns, encoding, optional={"rater"}).reindex(columns=list(columns), fill_value="")
    rows = rows.apply(lambda cells: cells.astype("str").str.removeprefix("'").str.lower())
    names = rows["rater"][rows["rater"] != ""].unique()
    rows = rows[rows["rating"] != ""]
    if not (known := rows["kind"].isin(KINDS) & (rows["label"] != "") & (rows["terms"] != "")).all():
        raise InputError(f"{path}, line {known.idxmin()}: needs its terms, its label, and text or picture as its kind.")
    if len(names) > 1 and (rows["rater"] == "").any():
        raise InputError(
            f"{path}, line {(rows['rater'] == '').idxmax()}: has no rater, in a sheet with several. Name one."
        )
    # People write their name once, or not at all.
    rater = rows["rater"].replace("", names[0] if len(names) else str(path))
    label = tidy_ids(rows["label"], path).where(rows["kind"] == "picture", rows["label"])
    return rows.assign(rater=rater, label=label, rating=_numbers(rows["rating"], path))
