"""A small network, fine-tuned on a person's judgements, whose features tell apart what that person does."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from talktag.errors import InputError
from talktag.explore.encoding import TURNS
from talktag.images.lists import check_images, require_most
from talktag.images.preprocessing import turned
from talktag.images.refs import ImageRef, Images
from talktag.labels.matrix import Labels
from talktag.learners.fine_tuning import framed, optimise, seeded
from talktag.learners.image_network import ImageNetwork, networks_of, outputs_of, stack_images
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.batches import in_threads
from talktag.machine.hardware import choose_hardware
from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint
from talktag.settings.training import FineTuned

SKY_SIZE, PICTURE_SIZE = 48, 64
# Fewer epochs if they would show more pixels than this, so that no lesson takes much longer than another.
EPOCHS, MOST_PIXELS = 20, 3000 * SKY_SIZE**2
BATCH, RATE = 32, 0.003
FRAMED_AT_ONCE, SPOT_CHECKS = 32, 10


class Network:
    """The first three stages of a ResNet-18, on the CPU. Every lesson starts from the pretrained weights."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        kinds: Mapping[str, Kind],
        images_of: Callable[[np.ndarray], Images],
        sample: np.ndarray,
    ) -> None:
        """Subjects go by their rows in the index. The framing suits those of `sample`."""
        self._images_of, self._hardware = images_of, choose_hardware("cpu", "float32")
        self._frames: dict[int, np.ndarray] = {}
        # Images of the sky line up with each other, and pictures do not.
        kinds = {name: kind for name, kind in kinds.items() if kind != "picture"} or dict(kinds)
        subjects = Subjects(sample, images=images_of(sample), labels=Labels.certain(np.zeros((len(sample), 1))))
        _require_readable(subjects.images)
        spec = FineTuned(inputs=list(kinds), kinds=kinds, seed=0, checkpoint=checkpoint, trunk="resnet", epochs=EPOCHS)
        spec, size = framed(spec, subjects), SKY_SIZE if spec.turns else PICTURE_SIZE
        preprocessing = {name: how.model_copy(update={"size": size}) for name, how in spec.preprocessing.items()}
        self._spec = spec.with_settings(preprocessing=preprocessing, batch_size=BATCH, learning_rate=RATE)

    def features(self, taught: pd.Series, rows: np.ndarray, stop: Event) -> tuple[np.ndarray, np.ndarray]:
        """Those of `rows` whose image shows something, and their features once it has learned `taught`, some of them.

        CancelledError soon after `stop` is set.
        """
        subjects = self._framed(rows, stop)
        scores = taught.reindex(subjects.ids).to_numpy(np.float32)
        if not (known := ~np.isnan(scores)).any():
            raise InputError("explore: no judged subject has an image that a network can learn from.")
        network = self._fine_tuned(subjects.take(known), scores[known], stop)

        def forward(images: torch.Tensor) -> torch.Tensor:
            _cancel_if(stop)
            turns = range(TURNS if self._spec.turns else 1)
            return torch.stack([network.features(turned(images, turn) / 255) for turn in turns]).mean(0)

        width = network.head.in_features
        return subjects.ids, outputs_of(forward, width, self._spec, subjects, self._spec.size, self._hardware)

    def _framed(self, rows: np.ndarray, stop: Event) -> Subjects:
        """One lesson's frames are kept for the next, whose subjects are mostly the same."""
        subjects = Subjects(rows, images=self._images_of(rows))
        _require_readable(subjects.images)
        # File by file, so that the cutouts of one mosaic are read together.
        paths = [each.path for each in subjects.images[self._spec.inputs[0]]]
        new = sorted((place for place, row in enumerate(rows) if row not in self._frames), key=paths.__getitem__)

        def frame(start: int) -> dict[int, np.ndarray]:
            _cancel_if(stop)
            places = new[start : start + FRAMED_AT_ONCE]
            stack = stack_images(self._spec, subjects, places, self._spec.size)
            return dict(zip(rows[places], stack.numpy(), strict=True))

        for frames in in_threads(frame, range(0, len(new), FRAMED_AT_ONCE), self._hardware.threads):
            self._frames |= frames
        self._frames = {row: self._frames[row] for row in rows}
        pixels = np.stack(list(self._frames.values()))
        return replace(subjects, frames=Frames(pixels, np.arange(len(rows)))).take(pixels.max(axis=(1, 2, 3)) > 0)

    def _fine_tuned(self, examples: Subjects, scores: np.ndarray, stop: Event) -> ImageNetwork:
        spec = self._spec.with_settings(epochs=min(EPOCHS, MOST_PIXELS // (len(examples) * self._spec.size**2)))
        network, random = seeded(spec.seed, lambda: ImageNetwork.pretrained(spec))
        # The first layer suits any image as it is, and its gradient is slow to find.
        for name in ("conv1", "bn1"):
            network.backbone.network.get_submodule(name).requires_grad_(False)
        values, prior = torch.from_numpy(scores), float(Labels.certain(scores[:, None]).prior_logits()[0])

        def loss(logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
            _cancel_if(stop)
            return functional.binary_cross_entropy_with_logits(logits[:, 0] + prior, values[rows])

        assert examples.frames
        arrays = optimise(network, examples.frames, loss, spec, self._hardware, random)
        return networks_of(Fitted(spec, {f"0/{name}": each for name, each in arrays.items()}), self._hardware)[0]


def _require_readable(images: Images) -> None:
    """They could be when they were indexed."""
    for name, own in images.items():
        require_most(check_images([each for each in own if isinstance(each, ImageRef)][:SPOT_CHECKS]), name)


def _cancel_if(stop: Event) -> None:
    if stop.is_set():
        raise CancelledError
