"""Vectors for image files."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from talktag.embeddings.acceleration import finish_first_token_only, freeze
from talktag.embeddings.backbones import load_backbone
from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.hardware import Hardware, run_batches
from talktag.images.pixels import BadImage
from talktag.images.views import View, render

# On a CPU, a batch whose activations stay in the cache is the fastest.
PIXELS_PER_BATCH = {"cpu": 4 * 224**2, "mps": 32 * 224**2, "cuda": 64 * 224**2}

log = logging.getLogger(__name__)


class ImageEncoder:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, view: View, pooling: str = "first") -> None:
        self.hardware, self.view = hardware, view
        self.backbone = load_backbone(checkpoint, view.size, pooling)
        freeze(self.backbone, hardware)
        if pooling == "first":
            finish_first_token_only(self.backbone, self.backbone.architecture)

    def __call__(self, paths: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Row numbers with their vectors, batch by batch. An image that cannot be decoded is left out."""
        size = self.backbone.size
        step = max(1, PIXELS_PER_BATCH[self.hardware.device] // size**2)

        def prepare(start: int) -> tuple[list[int], torch.Tensor]:
            rows: list[int] = []
            pinned = self.hardware.device == "cuda"
            images = torch.empty((step, 3, size, size), pin_memory=pinned, memory_format=torch.channels_last)
            for row, path in enumerate(paths[start : start + step], start):
                try:
                    images[len(rows)] = render(path, self.view, size)
                    rows.append(row)
                except BadImage as error:
                    log.warning("%s is left out: %s", path, error)
            return rows, images[: len(rows)]

        return run_batches(range(0, len(paths), step), prepare, self.backbone, self.hardware)
