"""Tagging new subjects with a trained model."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.embedder import Embedder
from talktag.embeddings.hardware import Hardware, choose_hardware
from talktag.errors import InputError, sample
from talktag.forum.privacy import Scrubber
from talktag.images.manifest import inspect_images
from talktag.models.examples import TEXT, Inputs
from talktag.models.folder import ModelSet, load_models
from talktag.models.model import Model
from talktag.prediction.tagged import Tagged, long_form, untaggable
from talktag.text import prepare_texts


class Tagger:
    """Subjects are rows with `subject_id`, their comments in `text`, and `path:` and `digest:` per image."""

    def __init__(self, trained: ModelSet, hardware: Hardware, cache: Path | None = None) -> None:
        self.trained, self.hardware, self.cache = trained, hardware, cache
        self.tags = list(trained.targets)
        self.images = trained.images
        self._embedders: dict[str, Embedder] = {}

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto", precision: str = "auto") -> "Tagger":
        return cls(load_models(Path(folder)), choose_hardware(device, precision))

    def predict(
        self,
        images: Mapping[str, Sequence[Path | str | None]] | None = None,
        texts: Sequence[str | None] | None = None,
        subject_ids: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """One row per subject and tag. Give a list of paths per image name, texts, or both; None for a gap."""
        images = images or {}
        lengths = {len(each) for each in (*images.values(), texts, subject_ids) if each is not None}
        if len(lengths) != 1 or images.keys() - self.images.keys():
            raise InputError(f"Give lists of one length. This model's images are: {sample(self.images) or 'none'}.")
        count, scrub = lengths.pop(), Scrubber([])
        ids = [str(each) for each in (range(count) if subject_ids is None else subject_ids)]
        comments = [""] * count if texts is None else [scrub(t) if isinstance(t, str) else "" for t in texts]
        subjects = pd.DataFrame({"subject_id": ids, "text": comments})
        for name, paths in images.items():
            subjects[f"path:{name}"] = ["" if path is None else str(path) for path in paths]
        subjects = with_digests(subjects, list(images), self.hardware.threads)
        for name in images:
            for path, problem in subjects[[f"path:{name}", f"problem:{name}"]].to_numpy():
                if path and problem:
                    raise InputError(f"{path}: {problem}. Pass None in its place to go on without it.")
        tagged = self.tag(subjects)
        return long_form(np.array(ids, object), self.tags, tagged)

    def tag(self, subjects: pd.DataFrame) -> Tagged:
        """Each subject goes to the best model that its inputs allow. With none, it gets the base rates."""
        tagged = untaggable(len(subjects), self.trained.rates)
        waiting = np.arange(len(subjects))
        for complete in (True, False):
            for model in self.trained.models:
                inputs = self.raw_inputs(model, subjects.iloc[waiting])
                fits = model.accepts(inputs) if complete else inputs.has_any(model.inputs)
                rows, waiting = waiting[fits], waiting[~fits]
                if len(rows):
                    tagged.probabilities[rows] = model.probabilities(
                        self.inputs(model, subjects.iloc[rows]), self.hardware
                    )
                    tagged.predicted[rows] = tagged.probabilities[rows] >= model.thresholds
                    tagged.models[rows] = model.recipe, model.name
        return tagged

    def raw_inputs(self, model: Model, subjects: pd.DataFrame) -> Inputs:
        texts = prepare_texts(subjects["text"].tolist(), **model.text) if TEXT in model.inputs else None
        paths = {
            name: subjects[f"path:{name}"].where(subjects[f"digest:{name}"] != "", "").to_numpy(object)
            for name in model.inputs
            if f"path:{name}" in subjects
        }
        return Inputs(
            subjects["subject_id"].to_numpy(object), None if texts is None else np.array(texts, object), {}, paths
        )

    def inputs(self, model: Model, subjects: pd.DataFrame, vectors_of: Sequence[str] | None = None) -> Inputs:
        inputs = self.raw_inputs(model, subjects)
        for name in model.vector_inputs() if vectors_of is None else vectors_of:
            if name == TEXT:
                inputs.vectors[name] = self._embedder(model, name)(inputs.text_list())
            elif name in inputs.image_paths:
                paths, digests = (subjects[f"{column}:{name}"].tolist() for column in ("path", "digest"))
                inputs.vectors[name] = self._embedder(model, name)(paths, digests)
        return inputs

    def _embedder(self, model: Model, name: str) -> Embedder:
        spec = model.inputs[name]
        key = json.dumps(spec, sort_keys=True)
        if key not in self._embedders:
            self._embedders[key] = Embedder(Checkpoint(**spec["checkpoint"]), spec, self.hardware, self.cache)
        return self._embedders[key]


def with_digests(subjects: pd.DataFrame, images: Sequence[str], threads: int) -> pd.DataFrame:
    subjects = subjects.reset_index(drop=True)
    for name in images:
        manifest = inspect_images(subjects["subject_id"], subjects[f"path:{name}"], threads)
        subjects[[f"digest:{name}", f"problem:{name}"]] = manifest[["digest", "problem"]]
    return subjects
