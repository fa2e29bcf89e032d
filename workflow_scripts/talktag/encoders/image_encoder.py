"""Vectors for images."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from talktag.encoders.acceleration import finish_first_token_only, freeze
from talktag.encoders.backbones import load_backbone
from talktag.encoders.batches import run_batches
from talktag.encoders.hardware import Hardware
from talktag.images.preprocessing import render
from talktag.images.refs import ImageRef
from talktag.settings.inputs import Checkpoint, Preprocessing

# On a CPU, a batch whose activations stay in the cache is the fastest.
PIXELS_PER_BATCH = {"cpu": 4 * 224**2, "mps": 32 * 224**2, "cuda": 64 * 224**2}


class ImageEncoder:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, how: Preprocessing, pooling: str = "first") -> None:
        self.hardware, self.how = hardware, how
        self.backbone = load_backbone(checkpoint, how.size, pooling)
        freeze(self.backbone, hardware)
        if pooling == "first":
            finish_first_token_only(self.backbone, self.backbone.architecture)

    def __call__(self, refs: Sequence[ImageRef]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Row numbers with their vectors, batch by batch. An image that cannot be decoded is left out."""
        size = self.backbone.size
        step = max(1, PIXELS_PER_BATCH[self.hardware.kind] // size**2)

        def prepare(start: int) -> tuple[list[int], torch.Tensor]:
            places, images = render(refs[start : start + step], self.how, size, self.hardware.prepares_on)
            return [start + place for place in places], images

        return run_batches(range(0, len(refs), step), prepare, self.backbone, self.hardware)
