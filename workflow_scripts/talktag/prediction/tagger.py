"""Tagging new subjects with a trained model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from talktag.dataset.text import prepare_texts
from talktag.encoders.batches import in_threads
from talktag.encoders.embedder import Embedder
from talktag.encoders.hardware import Hardware, choose_hardware
from talktag.files.errors import InputError, sample
from talktag.files.outputs import Writer
from talktag.forum.privacy import Scrubber
from talktag.images.in_memory import InMemory, in_memory
from talktag.images.manifest import check_images
from talktag.images.refs import NO_IMAGE, ImageFile, ImageRef, Images, Located, Problem
from talktag.learners.examples import Inputs
from talktag.models.folder import ModelSet, load_models
from talktag.models.model import Model
from talktag.prediction.given_model import image_names
from talktag.prediction.tagged import Tagged, long_form, untaggable
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, InputSpec

DECODED_PER_TASK = 4
# Large images may take more memory, or too few would be left to fill a batch.
USUAL_BYTES_PER_THREAD, MOST_BYTES_PER_THREAD, FEWEST_PER_THREAD = 32 << 20, 160 << 20, 32


class Tagger:
    """Its `subjects` are Inputs with the comments as they were typed, and with images that are not yet read."""

    def __init__(self, trained: ModelSet, hardware: Hardware, cache: Path | None = None) -> None:
        self.trained, self.hardware, self.cache = trained, hardware, cache
        self.tags = list(trained.targets)
        self.images = trained.images
        self._embedders: dict[InputSpec, Embedder] = {}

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
        files = {name: [ImageFile(str(path)) if path else NO_IMAGE for path in own] for name, own in images.items()}
        subjects = self.subjects(pd.DataFrame({"subject_id": ids, "text": comments}), files, self.images)
        tagged = self.tag(subjects)
        for image in (each for own in subjects.images.values() for each in own):
            if isinstance(image, Problem) and image.path:
                raise InputError(f"{image.path}: {image.reason}. Pass None in its place to go on without it.")
        table = long_form(subjects.subject_ids, self.tags, tagged).drop(columns="out_of_fold")
        return Writer(self.trained.simulated).marked(table)

    def subjects(self, rows: pd.DataFrame, images: Images, kinds: Mapping[str, Kind]) -> Inputs:
        """From rows of `subject_id` and `text`, with those images that the model takes, under its names for them."""
        names = image_names(self.images, kinds)
        taken = {
            names[name]: [each.at_field(field) if field and isinstance(each, ImageRef) else each for each in own]
            for name, own in images.items()
            if name in names
            for field in [self.trained.fields.get(names[name])]
        }
        return Inputs(rows["subject_id"].to_numpy(object), rows["text"].to_numpy(object), images=taken)

    def tag(self, subjects: Inputs) -> Tagged:
        """Each subject goes to the best model that its inputs allow. With none, it gets the base rates.

        In `subjects`, each image that proves unusable is replaced by its Problem.
        """
        tagged = untaggable(len(subjects), self.trained.rates)
        tagged.familiar[:] = False
        for places, decoded in self._decoded(subjects):
            waiting = np.arange(len(decoded))
            for complete, model in product((True, False), self.trained.models):
                inputs = self.prepared(model, decoded.take(waiting))
                fits = model.accepts(inputs) if complete else inputs.has_any(model.inputs)
                rows, waiting = places[waiting[fits]], waiting[~fits]
                if len(rows):
                    probabilities, familiar = model.answers(self.encoded(model, inputs.take(fits)), self.hardware)
                    tagged.probabilities[rows], tagged.familiar[rows] = probabilities, familiar
                    tagged.predicted[rows] = (probabilities >= model.thresholds) & familiar[:, None]
                    tagged.models[rows] = model.key
        return tagged

    def _decoded(self, subjects: Inputs) -> Iterator[tuple[np.ndarray, Inputs]]:
        """Runs of rows with their pixels in memory, as many at a time as fit."""
        decoding = {name: how for model in self.trained.models for name, how in model.decoding.items()}
        decoding = {name: decoding[name] for name in subjects.images}

        def decode(rows: range) -> dict[str, list[Located]]:
            return {
                name: [in_memory(subjects.images[name][row], how) for row in rows] for name, how in decoding.items()
            }

        pieces = [
            range(len(subjects))[start:][:DECODED_PER_TASK] for start in range(0, len(subjects), DECODED_PER_TASK)
        ]
        images: dict[str, list[Located]] = {name: [] for name in decoding}
        start = size = 0
        for piece, found in zip(pieces, in_threads(decode, pieces, self.hardware.threads), strict=True):
            for name, own in found.items():
                images[name] += own
                size += sum(each.decoded.nbytes for each in own if isinstance(each, InMemory))
                for row, each in zip(piece, own, strict=True):
                    if isinstance(each, Problem):
                        cast(list[Located], subjects.images[name])[row] = each
            enough = piece.stop - start >= FEWEST_PER_THREAD * self.hardware.threads
            limit = (USUAL_BYTES_PER_THREAD if enough else MOST_BYTES_PER_THREAD) * self.hardware.threads
            if size >= limit or piece is pieces[-1]:
                rows = np.arange(start, piece.stop)
                yield rows, replace(replace(subjects, images={}).take(rows), images=images)
                images, start, size = {name: [] for name in decoding}, piece.stop, 0

    def prepared(self, model: Model, subjects: Inputs) -> Inputs:
        texts = np.array(prepare_texts(subjects.text_list(), model.info.text), object) if TEXT in model.inputs else None
        return replace(subjects, texts=texts)

    def encoded(self, model: Model, prepared: Inputs, names: Sequence[str] | None = None) -> Inputs:
        """With the vectors of the named inputs, or of those that the model reads."""
        vectors = {}
        for name in model.vector_inputs() if names is None else names:
            if name == TEXT or name in prepared.images:
                if (spec := model.inputs[name]) not in self._embedders:
                    self._embedders[spec] = Embedder(spec, self.hardware, self.cache)
                items = prepared.text_list() if name == TEXT else self._checked(prepared.images[name])
                vectors[name] = self._embedders[spec](items)
        return replace(prepared, vectors=vectors)

    def _checked(self, images: Sequence[Located]) -> Sequence[Located]:
        """The store knows an image by its digest."""
        known = all(isinstance(each, Problem) or each.digest for each in images)
        return images if known else check_images(images, self.hardware.threads)
