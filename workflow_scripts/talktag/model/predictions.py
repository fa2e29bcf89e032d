"""A model's answers by subject, and the tables that they are written as."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

NO_MODEL = ("baseline", "prior")


@dataclass(frozen=True)
class Predictions:
    ids: np.ndarray
    probabilities: np.ndarray  # subjects by tags
    predicted: np.ndarray
    models: np.ndarray  # subjects by (recipe, model)
    out_of_fold: np.ndarray  # which subjects were trained on, and so are scored by fits that left them out
    familiar: np.ndarray  # false for those whose images are unlike any in training
    problems: np.ndarray  # why an image could not be used, or ""

    @classmethod
    def of(
        cls,
        ids: np.ndarray,
        probabilities: np.ndarray | Sequence[float],
        predicted: np.ndarray | bool = False,
        model: tuple[str, str] = NO_MODEL,
        out_of_fold: np.ndarray | bool = False,
        familiar: np.ndarray | bool = True,
    ) -> "Predictions":
        """A single value, or a single row of probabilities, holds for every subject."""
        count, tags = len(ids), np.shape(probabilities)[-1]
        return cls(
            ids,
            np.full((count, tags), probabilities),
            np.full((count, tags), predicted),
            np.full((count, 2), np.array(model, object)),
            np.full(count, out_of_fold),
            np.full(count, familiar),
            np.full(count, "", object),
        )

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @classmethod
    def from_table(cls, rows: pd.DataFrame) -> "Predictions":
        probabilities, predicted = (np.array(rows[name].tolist()) for name in ("probabilities", "predicted"))
        ids, models, problems = (
            rows[names].to_numpy(object, copy=True) for names in ("subject_id", ["recipe", "model"], "problem")
        )
        out_of_fold, familiar = (rows[name].to_numpy(bool, copy=True) for name in ("out_of_fold", "familiar"))
        return cls(ids, probabilities, predicted, models, out_of_fold, familiar, problems)

    def table(self) -> pd.DataFrame:
        """A row per subject, for jobs to hand on."""
        texts = {"subject_id": self.ids, "recipe": self.models[:, 0], "model": self.models[:, 1]}
        return pd.DataFrame(texts | {"problem": self.problems}, dtype="str").assign(
            probabilities=pd.Series(list(self.probabilities)),
            predicted=pd.Series(list(self.predicted)),
            out_of_fold=self.out_of_fold,
            familiar=self.familiar,
        )

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(*(values[rows] for values in vars(self).values()))

    def at(self, ids: np.ndarray) -> "Predictions":
        return self.take(pd.Series(range(len(self.ids)), self.ids).loc[ids].to_numpy())

    def updated(self, better: "Predictions") -> "Predictions":
        """With the answers of `better`, for the subjects that it has."""
        places = pd.Index(better.ids).get_indexer(pd.Index(self.ids))
        updated = self.take(np.arange(len(self.ids)))
        updated.put(places >= 0, better.take(places[places >= 0]))
        return updated

    def put(self, rows: np.ndarray, answers: "Predictions") -> None:
        for name in vars(self).keys() - {"problems"} if len(answers.ids) else ():
            getattr(self, name)[rows] = getattr(answers, name)

    def long_form(self, tags: Sequence[str]) -> pd.DataFrame:
        """A row per subject and tag."""
        recipes, models = self.models.repeat(len(tags), axis=0).T
        table = pd.DataFrame(
            {
                "subject_id": self.ids.repeat(len(tags)),
                "tag": list(tags) * len(self.ids),
                "probability": self.probabilities.ravel(),
                "predicted": self.predicted.ravel(),
                "recipe": recipes,
                "model": models,
                "out_of_fold": self.out_of_fold.repeat(len(tags)),
                "familiar": self.familiar.repeat(len(tags)),
            }
        )
        return table.astype(dict.fromkeys(("subject_id", "tag", "recipe", "model"), "str"))


def slugs(tags: Sequence[str]) -> list[str]:
    """A distinct name for each tag that is safe as a file name and as a FITS column."""
    plain = [re.sub(r"[^a-z0-9]+", "_", tag.lower()).strip("_")[:60] for tag in tags]
    return [name if name and plain.count(name) == 1 else f"{name}__{index + 1}" for index, name in enumerate(plain)]


def probability_columns(tags: Sequence[str]) -> list[str]:
    return [f"p_{slug}" for slug in slugs(tags)]


def wide_form(rows: pd.DataFrame, tags: Sequence[str]) -> pd.DataFrame:
    """With the probabilities in a column each, and the predicted tags as text."""
    tagged = Predictions.from_table(rows)
    patterns, pattern_of = np.unique(np.packbits(tagged.predicted, axis=1), axis=0, return_inverse=True)
    names = pd.array([";".join(compress(tags, flags)) for flags in np.unpackbits(patterns, axis=1)], dtype="str")
    probabilities = dict(zip(probability_columns(tags), tagged.probabilities.T, strict=True))
    return rows.assign(predicted_tags=names[pattern_of.ravel()], **probabilities)


def catalogue_form(rows: pd.DataFrame, tags: Sequence[str]) -> pd.DataFrame:
    table = wide_form(rows, tags).assign(volunteer_tags=[";".join(given) for given in rows["tags"].tolist()])
    about = ["subject_id", "ra", "dec", "comments", "volunteer_tags", "predicted_tags", "recipe", "model"]
    return table[[*about, "out_of_fold", *probability_columns(tags), "familiar", "problem"]]
