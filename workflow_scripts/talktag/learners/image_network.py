"""The network that is fine-tuned, and scoring with one per fold, each looking from another side."""

from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from talktag.encoders.acceleration import freeze
from talktag.encoders.backbones import load_backbone
from talktag.encoders.batches import run_batches
from talktag.encoders.checkpoints import verified
from talktag.encoders.hardware import Hardware, choose_hardware
from talktag.images.preprocessing import turned
from talktag.learners.base import Fitted
from talktag.learners.examples import Inputs
from talktag.learners.fine_tuned import FineTuned
from talktag.learners.frames import stack_images

TURNS = 8
SUBJECTS_PER_BATCH = {"cpu": 32, "mps": 128, "cuda": 256}


class ExactConvolution(nn.Conv2d):
    """In float32, whatever the precision.

    Batch norm magnifies a filter's answer to an even sky up to a hundredfold, and its rounding with it. A network
    that had learned that rounding would be wrong on any other hardware.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class ImageNetwork(nn.Module):
    """A subject's images as channels of one picture, so that the network sees how they line up."""

    def __init__(self, learner: FineTuned) -> None:
        super().__init__()
        assert learner.checkpoint
        count = len(learner.inputs)
        self.backbone = load_backbone(
            verified(learner.checkpoint), learner.preprocessing[learner.inputs[0]].size, "first"
        )
        self.mix: nn.Module = nn.Identity()
        if count > 1:
            self.mix = nn.Conv2d(3 * count, 3, 1, bias=False)
            # To start with, each image in grey takes its own part of the spectrum.
            shares = torch.eye(count).repeat_interleave(3, dim=0).view(3, count, -1).mean(dim=1)
            self.mix.weight.data = (shares.repeat_interleave(3, dim=1) / 3)[..., None, None]
        with torch.no_grad():
            width = self.backbone.eval()(torch.zeros(1, 3, self.backbone.size, self.backbone.size)).shape[1]
        self.head = nn.Linear(width, learner.tags)
        nn.init.zeros_(self.head.bias)
        first = next((layer for layer in self.backbone.modules() if isinstance(layer, nn.Conv2d)), None)
        for layer in (self.mix, first) if learner.exact_input else ():
            if type(layer) is nn.Conv2d:
                layer.__class__ = ExactConvolution

    @classmethod
    def restored(cls, fitted: Fitted, fold: int = 0) -> "ImageNetwork":
        assert isinstance(fitted.learner, FineTuned)
        network = cls(fitted.learner)
        network.load_state_dict({key: torch.tensor(fitted.arrays[f"{fold}/{key}"]) for key in network.state_dict()})
        return network

    def features(self, images: torch.Tensor) -> torch.Tensor:
        return self.backbone(self.mix(images).contiguous(memory_format=torch.channels_last))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(images)).float()


_loaded: WeakKeyDictionary[Fitted, dict[Hardware, dict[int, ImageNetwork]]] = WeakKeyDictionary()


def networks_of(
    fitted: Fitted, hardware: Hardware, adapt: Callable[[ImageNetwork], None] = lambda network: None
) -> dict[int, ImageNetwork]:
    """By fold, ready to run. They are loaded, and adapted, only once."""
    if hardware not in _loaded.setdefault(fitted, {}):
        folds = sorted({int(fold) for name in fitted.arrays if (fold := name.partition("/")[0]).isdigit()})
        networks = {fold: ImageNetwork.restored(fitted, fold) for fold in folds}
        for network in networks.values():
            adapt(network)
            freeze(network, hardware)
        _loaded[fitted][hardware] = networks
    return _loaded[fitted][hardware]


def ensemble_logits(
    learner: FineTuned, fitted: Fitted, inputs: Inputs, hardware: Hardware | None, every_turn: bool = False
) -> np.ndarray:
    """`every_turn` is for a fold alone, which lacks the other networks' points of view."""
    hardware = hardware or choose_hardware()
    networks = networks_of(fitted, hardware)

    def turns(fold: int) -> Iterable[int]:
        return [0] if not learner.turns else range(TURNS) if every_turn else [learner.first_turn + fold]

    def forward(images: torch.Tensor) -> torch.Tensor:
        logits = [net(turned(images, turn) / 255) for fold, net in networks.items() for turn in turns(fold)]
        return torch.stack(logits).mean(dim=0)

    return outputs_of(forward, learner.tags, learner, inputs, next(iter(networks.values())).backbone.size, hardware)


def outputs_of(
    forward: Callable[[torch.Tensor], torch.Tensor],
    width: int,
    learner: FineTuned,
    inputs: Inputs,
    size: int,
    hardware: Hardware,
) -> np.ndarray:
    """`forward` of each subject's frame; NaN for one that has no image."""

    def prepare(rows: list[int]) -> tuple[list[int], torch.Tensor]:
        return rows, stack_images(learner, inputs, rows, size, hardware.device)

    rows, step = np.flatnonzero(inputs.has_any(learner.inputs)).tolist(), SUBJECTS_PER_BATCH[hardware.kind]
    outputs = np.full((len(inputs), width), np.nan, np.float32)
    batches = (rows[start : start + step] for start in range(0, len(rows), step))
    for batch, values in run_batches(batches, prepare, forward, hardware):
        outputs[batch] = values
    return outputs
