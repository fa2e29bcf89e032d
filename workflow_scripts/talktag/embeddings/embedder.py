"""An encoder behind the store: each distinct input is encoded once, ever."""

import ast
import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.hardware import Hardware
from talktag.embeddings.image_encoder import ImageEncoder
from talktag.embeddings.pair_encoder import PairEncoder
from talktag.embeddings.store import Store
from talktag.embeddings.text_encoder import TextEncoder
from talktag.errors import InputError
from talktag.images.views import View

# The code that decides a vector is part of its key.
SHARED_CODE = ("embeddings/acceleration.py", "embeddings/backbones.py")
TEXT_CODE = ("embeddings/text_encoder.py", *SHARED_CODE)
PAIR_CODE = ("embeddings/pair_encoder.py", *SHARED_CODE)
IMAGE_CODE = ("embeddings/image_encoder.py", "images/pixels.py", "images/views.py", *SHARED_CODE)

log = logging.getLogger(__name__)


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Embedder:
    """`spec` is an input of a recipe: its `pooling` and, for an image, its `view`."""

    def __init__(self, checkpoint: Checkpoint, spec: dict[str, Any], hardware: Hardware, cache: Path | None) -> None:
        self.checkpoint, self.hardware, self.pooling = checkpoint, hardware, spec["pooling"]
        self.view = View(**spec["view"]) if "view" in spec else None
        self.store = Store(cache / "embeddings" / self._namespace()) if cache else None

    def _namespace(self) -> str:
        library = Path(__file__).parents[1]
        code = IMAGE_CODE if self.view else PAIR_CODE if self.pooling == "pair" else TEXT_CODE
        sources = ((library / name).read_bytes() for name in code)
        identity = {
            "weights": [self.checkpoint.digest, self.checkpoint.torchvision_model],
            "precision": str(self.hardware.dtype),
            "preprocessing": [self.pooling, self.view and asdict(self.view)],
            "code": [ast.unparse(ast.parse(source)) for source in sources],  # comments and layout do not count
        }
        return text_digest(json.dumps(identity, sort_keys=True))[:24]

    @cached_property
    def _encoder(self) -> Callable[[Sequence[str]], Iterator[tuple[list[int], np.ndarray]]]:
        log.info("Loading %s on %s in %s", self.checkpoint.name, self.hardware.device, self.hardware.dtype)
        if self.view:
            return ImageEncoder(self.checkpoint.verified(), self.hardware, self.view, self.pooling)
        if self.pooling == "pair":
            return PairEncoder(self.checkpoint.verified(), self.hardware)
        return TextEncoder(self.checkpoint.verified(), self.hardware, self.pooling)

    def __call__(self, items: Sequence[str], digests: Sequence[str] | None = None) -> np.ndarray:
        """One row per text, or per image path with its digest. A row is NaN if there is no usable image."""
        digests = list(map(text_digest, items)) if digests is None else digests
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

    def _compute(self, new: dict[str, str]) -> Iterator[tuple[str, np.ndarray]]:
        digests, batches = list(new), self._encoder(list(new.values()))
        with tqdm(total=len(new), desc=self.checkpoint.name[-40:], mininterval=2) as progress:
            for rows, vectors in batches:
                if not np.isfinite(vectors).all():
                    raise InputError(f"encoders: {self.checkpoint.name!r} overflowed. Set `precision: float32`.")
                yield from zip((digests[row] for row in rows), vectors, strict=True)
                progress.update(len(rows))
