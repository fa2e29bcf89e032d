"""An encoder behind the store: each distinct input is encoded once, ever."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from talktag.encoders.image_encoder import ImageEncoder
from talktag.encoders.text_encoder import PairEncoder, TextEncoder
from talktag.errors import InputError
from talktag.images.refs import ImageRef, Located
from talktag.machine.checkpoints import NO_ENCODER, torchvision_model, verified
from talktag.machine.digests import code_digest, text_digest
from talktag.machine.hardware import Hardware
from talktag.machine.progress import progress
from talktag.machine.store import Store
from talktag.settings.inputs import InputSpec

log = logging.getLogger(__name__)


def digest_of(item: str | Located) -> str:
    """Empty for an image that cannot be used."""
    return text_digest(item) if isinstance(item, str) else item.digest if isinstance(item, ImageRef) else ""


class Embedder:
    def __init__(self, spec: InputSpec, hardware: Hardware, cache: Path | None) -> None:
        if spec.checkpoint is None:
            raise InputError(NO_ENCODER)
        self.spec, self.checkpoint, self.hardware = spec, spec.checkpoint, hardware
        self.store = Store(cache / "embeddings" / self._namespace()) if cache else None

    def _namespace(self) -> str:
        """All that decides a vector, but for its input."""
        encoder = "image" if self.spec.preprocessing else "text"
        weights = (
            self.checkpoint.digest,
            self.checkpoint.format,
            torchvision_model(self.checkpoint),
            self.hardware.dtype,
        )
        settings = self.spec.model_dump_json(exclude={"checkpoint", "kind"})
        return text_digest(f"{weights} {settings} {code_digest(f'talktag.encoders.{encoder}_encoder')}")[:24]

    @cached_property
    def _encoder(self) -> Callable[[Sequence[Any]], Iterator[tuple[list[int], np.ndarray]]]:
        log.info("Loading %s on %s in %s", self.checkpoint.name, self.hardware.device, self.hardware.dtype)
        if self.spec.preprocessing:
            return ImageEncoder(verified(self.checkpoint), self.hardware, self.spec.preprocessing, self.spec.pooling)
        if self.spec.pooling == "pair":
            return PairEncoder(verified(self.checkpoint), self.hardware)
        return TextEncoder(verified(self.checkpoint), self.hardware, self.spec.pooling)

    def __call__(self, items: Sequence[str | Located]) -> np.ndarray:
        """One row per text, or per checked image. A row is NaN if there is no usable image."""
        if self.spec.pooling != "lines" or not len(items):
            return self._vectors(items)
        # A terse comment has the same say as a long one, and a new comment costs only its own lines.
        lines = [str(text).split("\n") for text in items]
        starts = np.cumsum([0, *map(len, lines[:-1])])
        sums = np.add.reduceat(self._vectors(list(chain.from_iterable(lines))), starts)
        return sums[:, :-1] / sums[:, -1:]

    def _vectors(self, items: Sequence[str | Located]) -> np.ndarray:
        digests = list(map(digest_of, items))
        wanted = {digest: item for digest, item in zip(digests, items, strict=True) if digest}
        vectors = self.store.read(list(wanted)) if self.store else {}
        new = {digest: item for digest, item in wanted.items() if digest not in vectors}
        log.info("%d inputs: %d in the store, %d to encode", len(wanted), len(vectors), len(new))
        if new:
            vectors |= (self.store.save if self.store else dict)(self._compute(new))
        matrix = np.full((len(items), len(next(iter(vectors.values()), [0]))), np.nan, np.float32)
        for row, digest in enumerate(digests):
            if digest in vectors:
                matrix[row] = vectors[digest]
        return matrix

    def _compute(self, new: dict[str, str | Located]) -> Iterator[tuple[str, np.ndarray]]:
        digests, batches = list(new), self._encoder(list(new.values()))
        with progress(f"encoding with {self.checkpoint.name[-40:]}", len(new)) as advance:
            for rows, vectors in batches:
                if not np.isfinite(vectors).all():
                    raise InputError(f"encoders: {self.checkpoint.name!r} overflowed. Set `precision: float32`.")
                yield from zip((digests[row] for row in rows), vectors, strict=True)
                advance(len(rows))
