"""A data set's files as what learners take."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from talktag.encoders.vector_files import read_vectors
from talktag.files.outputs import read_json
from talktag.images.lists import entries, images_of
from talktag.labels.pairs import labels_in
from talktag.learners.examples import Examples, Inputs, with_frames
from talktag.settings.files import TrainingFiles


@dataclass(frozen=True)
class TrainingData:
    subjects: pd.DataFrame  # subject_id and split: the examples first, then the test subjects
    examples: Examples  # those of the data set, then any that have only their text
    test: Inputs

    def scores(self, probabilities: np.ndarray, thresholds: np.ndarray | float) -> pd.DataFrame:
        tags = list(self.examples.spellings)
        rows = self.subjects.loc[self.subjects.index.repeat(len(tags))]
        return rows.assign(
            tag=tags * len(self.subjects),
            probability=probabilities.ravel(),
            predicted=(probabilities >= thresholds).ravel(),
        )


def load_training_data(files: TrainingFiles) -> TrainingData:
    dataset = pd.read_parquet(files.dataset)
    known = dataset[dataset["split"] != "test"]
    test = dataset.loc[dataset["split"] == "test", ["subject_id", "split"]]
    subjects = pd.concat([known[test.columns], test], ignore_index=True)
    if files.text_only and len(further := pd.read_parquet(files.text_only)):
        known = pd.concat([known, further.assign(split="train", group=-1 - np.arange(len(further)))])
    parts = [_inputs(each["subject_id"].tolist(), files) for each in (known, test)]
    inputs, test_inputs = with_frames(parts, files.frames) if files.frames else parts
    examples = Examples(
        inputs,
        labels_in(known),
        (known["split"] == "validation").to_numpy(),
        known["group"].to_numpy(),
        read_json(files.targets),
    )
    return TrainingData(subjects, examples, test_inputs)


def _inputs(ids: list[str], files: TrainingFiles) -> Inputs:
    texts = pd.read_parquet(files.texts).set_index("subject_id")["text"] if files.texts else None
    return Inputs(
        np.array(ids, object),
        None if texts is None else texts.reindex(ids, fill_value="").to_numpy(object),
        {name: read_vectors([path], ids) for name, path in files.vectors.items()},
        images_of(entries(*files.manifests), ids),
    )
