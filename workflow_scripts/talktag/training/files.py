"""What the workflow's training jobs read and hand each other."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.encoders.vectors import read_vectors
from talktag.files.arrays import load_arrays, save_arrays
from talktag.files.outputs import read_json
from talktag.images.lists import entries, images_of
from talktag.labels.pairs import labels_in
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import TEST, TRAIN, Frames, Subjects, Targets
from talktag.model.description import LearnerEntry
from talktag.settings.training import TrainingFiles


def load_subjects(files: TrainingFiles) -> Subjects:
    dataset = pd.read_parquet(files.dataset)
    if files.text_only and len(further := pd.read_parquet(files.text_only)):
        dataset = pd.concat([dataset, further.assign(split=TRAIN, group=-1 - np.arange(len(further)))])
    dataset = dataset.sort_values("split", key=lambda split: split == TEST, kind="stable")
    ids, spellings = dataset["subject_id"].tolist(), read_json(files.targets)
    texts = pd.read_parquet(files.texts).set_index("subject_id")["text"] if files.texts else None
    return Subjects(
        np.array(ids, object),
        None if texts is None else texts.reindex(ids, fill_value="").to_numpy(object),
        {name: read_vectors([path], ids) for name, path in files.vectors.items()},
        images_of(entries(*files.manifests), ids),
        Frames(np.load(files.frames, mmap_mode="r"), np.arange(len(ids))) if files.frames else None,
        roles=dataset["split"].to_numpy(object),
        labels=labels_in(dataset),
        groups=dataset["group"].to_numpy(),
        targets=Targets(spellings, read_json(files.alternatives) if files.alternatives else []),
    ).without_test_labels()


def save_fit(fitted: Fitted, path: Path | str) -> None:
    assert fitted.held_out is not None
    ids = np.frombuffer(json.dumps(fitted.held_out.index.tolist()).encode(), np.uint8)
    scored = {"/ids": ids, "/logits": fitted.held_out.to_numpy()}
    save_arrays(fitted.arrays | scored, path, LearnerEntry.of(fitted.spec).model_dump_json())


def load_fit(path: Path | str) -> Fitted:
    arrays, entry = load_arrays(path)
    held_out = pd.DataFrame(arrays.pop("/logits"), json.loads(arrays.pop("/ids").tobytes()))
    return Fitted(LearnerEntry.model_validate_json(entry).restored(), arrays, held_out)


def score_table(subjects: Subjects, probabilities: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """A row per subject and tag."""
    tags = list(subjects.targets.spellings)
    names = {"subject_id": subjects.ids.repeat(len(tags)), "split": subjects.roles.repeat(len(tags))}
    table = pd.DataFrame(names | {"tag": np.tile(tags, len(subjects))}, dtype="str")
    return table.assign(probability=probabilities.ravel(), predicted=predicted.ravel())
