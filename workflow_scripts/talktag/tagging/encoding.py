"""From subjects as they are given to what a model reads: decoded pixels, prepared texts and frozen vectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from talktag.dataset.text import prepare_texts
from talktag.encoders.embedder import Embedder
from talktag.images.lists import check_images
from talktag.images.refs import InMemory, Located, Problem, in_memory
from talktag.learners.subjects import Subjects
from talktag.machine.batches import has_one_core, in_threads
from talktag.machine.hardware import Hardware
from talktag.model.description import ModelInfo
from talktag.settings.inputs import TEXT, InputSpec, Preprocessing

DECODED_PER_TASK = 4
# Large images may take more memory, or too few would be left to fill a batch.
USUAL_BYTES_PER_THREAD, MOST_BYTES_PER_THREAD, FEWEST_PER_THREAD = 32 << 20, 160 << 20, 32


class Encoding:
    def __init__(self, hardware: Hardware, cache: Path | None = None) -> None:
        self.hardware, self.cache = hardware, cache
        self._embedders: dict[InputSpec, Embedder] = {}

    def decoded(self, subjects: Subjects, how: Mapping[str, Preprocessing]) -> Iterator[tuple[np.ndarray, Subjects]]:
        """Runs of rows with their pixels in memory, as many at a time as fit. An unusable image becomes a Problem."""
        threads, every = 1 if has_one_core() else self.hardware.threads, range(len(subjects))

        def decode(rows: range) -> dict[str, list[Located]]:
            return {name: [in_memory(own[row], how[name]) for row in rows] for name, own in subjects.images.items()}

        pieces = [every[start : start + DECODED_PER_TASK] for start in every[::DECODED_PER_TASK]]
        images: dict[str, list[Located]] = {}
        start = size = 0
        for piece, found in zip(pieces, in_threads(decode, pieces, threads), strict=True):
            for name, own in found.items():
                images.setdefault(name, []).extend(own)
                size += sum(each.decoded.nbytes for each in own if isinstance(each, InMemory))
            enough = piece.stop - start >= FEWEST_PER_THREAD * threads
            if size >= (USUAL_BYTES_PER_THREAD if enough else MOST_BYTES_PER_THREAD) * threads or piece is pieces[-1]:
                rows = np.arange(start, piece.stop)
                yield rows, replace(replace(subjects, images={}).take(rows), images=images)
                images, start, size = {}, piece.stop, 0

    def prepared(self, model: ModelInfo, subjects: Subjects) -> Subjects:
        texts = np.array(prepare_texts(subjects.text_list(), model.text), object) if TEXT in model.inputs else None
        return replace(subjects, texts=texts)

    def encoded(self, model: ModelInfo, prepared: Subjects, names: Iterable[str]) -> Subjects:
        """With the vectors of the named inputs."""
        vectors = {}
        for name in names:
            if name == TEXT or name in prepared.images:
                if (spec := model.inputs[name]) not in self._embedders:
                    self._embedders[spec] = Embedder(spec, self.hardware, self.cache)
                items = prepared.text_list() if name == TEXT else self.checked(prepared.images[name])
                vectors[name] = self._embedders[spec](items)
        return replace(prepared, vectors=vectors)

    def whole(self, model: ModelInfo, subjects: Subjects) -> Subjects:
        """With all that learning takes."""
        subjects = replace(subjects, images={name: self.checked(own) for name, own in subjects.images.items()})
        return self.encoded(model, self.prepared(model, subjects), model.inputs)

    def checked(self, images: Sequence[Located]) -> Sequence[Located]:
        """The store knows an image by its digest. For what training has left there, that is its file's."""
        if self.cache:
            images = [each.source if isinstance(each, InMemory) else each for each in images]
        known = all(isinstance(each, Problem) or each.digest for each in images)
        return images if known else check_images(images, self.hardware.threads)
