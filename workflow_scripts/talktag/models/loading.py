"""A data set's files as what learners take."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.embeddings.files import read_vectors
from talktag.files.outputs import read_json
from talktag.models.examples import Examples, Inputs, indicator_matrix


@dataclass(frozen=True)
class TrainingData:
    subjects: pd.DataFrame  # subject_id and split: the examples first, then the test subjects
    examples: Examples
    test: Inputs

    def scores(self, probabilities: np.ndarray, thresholds: np.ndarray | float) -> pd.DataFrame:
        tags = list(self.examples.spellings)
        rows = self.subjects.loc[self.subjects.index.repeat(len(tags))]
        return rows.assign(
            tag=tags * len(self.subjects),
            probability=probabilities.ravel(),
            predicted=(probabilities >= thresholds).ravel(),
        )


def load_training_data(files: Mapping[str, Path | str]) -> TrainingData:
    """`files` has `dataset` and `targets`, and any of `texts`, `vectors_<input>` and `manifest_<image>`."""
    dataset = pd.read_parquet(files["dataset"])
    known = dataset[dataset["split"] != "test"]
    test = dataset.loc[dataset["split"] == "test", ["subject_id", "split"]]
    spellings = read_json(files["targets"])
    examples = Examples(
        _inputs(known["subject_id"], files),
        indicator_matrix(known["tags"], list(spellings)),
        (known["split"] == "validation").to_numpy(),
        known["group"].to_numpy(),
        spellings,
    )
    subjects = pd.concat([known[test.columns], test], ignore_index=True)
    return TrainingData(subjects, examples, _inputs(test["subject_id"], files))


def _inputs(ids: pd.Series, files: Mapping[str, Path | str]) -> Inputs:
    def column(path: Path | str, name: str) -> np.ndarray:
        return pd.read_parquet(path).set_index("subject_id")[name].reindex(ids, fill_value="").to_numpy(object)

    def named(prefix: str) -> dict[str, Path | str]:
        return {key.removeprefix(prefix): path for key, path in files.items() if key.startswith(prefix)}

    return Inputs(
        ids.to_numpy(object),
        column(files["texts"], "text") if "texts" in files else None,
        {name: read_vectors([path], ids.tolist()) for name, path in named("vectors_").items()},
        {name: column(path, "path") for name, path in named("manifest_").items()},
    )
