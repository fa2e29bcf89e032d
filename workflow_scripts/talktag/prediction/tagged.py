"""A tagger's answers, and the tables that they are written as."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

NO_MODEL = ("baseline", "prior")


@dataclass(frozen=True)
class Tagged:
    probabilities: np.ndarray  # subjects by tags
    predicted: np.ndarray
    models: np.ndarray  # subjects by (recipe, model)
    out_of_fold: np.ndarray  # which subjects were trained on, and so are scored by fits that left them out
    familiar: np.ndarray  # false for those whose images are unlike any in training


def untaggable(count: int, rates: Sequence[float]) -> Tagged:
    """For subjects with no usable input: the base rates, and no tag."""
    probabilities = np.tile(rates, (count, 1))
    return Tagged(
        probabilities,
        np.zeros(probabilities.shape, bool),
        np.tile(np.array(NO_MODEL, object), (count, 1)),
        np.zeros(count, bool),
        np.ones(count, bool),
    )


def with_out_of_fold(tagged: Tagged, subject_ids: np.ndarray, held_out: pd.DataFrame | None) -> Tagged:
    """In place. A model knows its training subjects by heart, down to the tags that they were not given."""
    if held_out is not None:
        held_out = held_out[held_out["out_of_fold"]]
        places = pd.Index(held_out["subject_id"]).get_indexer(pd.Index(subject_ids))
        if (seen := places >= 0).any():
            for name, values in vars(from_columns(held_out.iloc[places[seen]])).items():
                getattr(tagged, name)[seen] = values
    return tagged


def long_form(subject_ids: np.ndarray, tags: Sequence[str], tagged: Tagged) -> pd.DataFrame:
    recipes, models = tagged.models.repeat(len(tags), axis=0).T
    table = pd.DataFrame(
        {
            "subject_id": subject_ids.repeat(len(tags)),
            "tag": list(tags) * len(subject_ids),
            "probability": tagged.probabilities.ravel(),
            "predicted": tagged.predicted.ravel(),
            "recipe": recipes,
            "model": models,
            "out_of_fold": tagged.out_of_fold.repeat(len(tags)),
            "familiar": tagged.familiar.repeat(len(tags)),
        }
    )
    return table.astype(dict.fromkeys(("subject_id", "tag", "recipe", "model"), "str"))


def slugs(tags: Sequence[str]) -> list[str]:
    """A distinct name for each tag that is safe as a file name and as a FITS column."""
    plain = [re.sub(r"[^a-z0-9]+", "_", tag.lower()).strip("_")[:60] for tag in tags]
    return [name if name and plain.count(name) == 1 else f"{name}__{index + 1}" for index, name in enumerate(plain)]


def as_columns(tagged: Tagged) -> pd.DataFrame:
    """For a shard's file, which `from_columns` reads."""
    models = pd.DataFrame(tagged.models, columns=["recipe", "model"], dtype="str")
    return models.assign(
        probabilities=pd.Series(list(tagged.probabilities)),
        predicted=pd.Series(list(tagged.predicted)),
        out_of_fold=tagged.out_of_fold,
        familiar=tagged.familiar,
    )


def from_columns(rows: pd.DataFrame) -> Tagged:
    probabilities, predicted = (np.array(rows[name].tolist()) for name in ("probabilities", "predicted"))
    flags = (rows[name].to_numpy(bool, copy=True) for name in ("out_of_fold", "familiar"))
    return Tagged(probabilities, predicted, rows[["recipe", "model"]].to_numpy(object, copy=True), *flags)


def probability_columns(tags: Sequence[str]) -> list[str]:
    return [f"p_{slug}" for slug in slugs(tags)]


def wide_form(rows: pd.DataFrame, tags: Sequence[str]) -> pd.DataFrame:
    """With the probabilities in a column each, and the predicted tags as text."""
    tagged = from_columns(rows)
    patterns, pattern_of = np.unique(np.packbits(tagged.predicted, axis=1), axis=0, return_inverse=True)
    names = pd.array([";".join(compress(tags, flags)) for flags in np.unpackbits(patterns, axis=1)], dtype="str")
    probabilities = dict(zip(probability_columns(tags), tagged.probabilities.T, strict=True))
    return rows.assign(predicted_tags=names[pattern_of.ravel()], **probabilities)


def catalogue_form(rows: pd.DataFrame, tags: Sequence[str]) -> pd.DataFrame:
    table = wide_form(rows, tags).assign(volunteer_tags=[";".join(given) for given in rows["tags"].tolist()])
    about = ["subject_id", "ra", "dec", "comments", "volunteer_tags", "predicted_tags", "recipe", "model"]
    return table[[*about, "out_of_fold", *probability_columns(tags), "familiar", "problem"]]
