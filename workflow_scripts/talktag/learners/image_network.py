"""The network that is fine-tuned, and the frames that it takes: images stretched, magnified and stacked, in bytes."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from talktag.encoders.image_encoder import Backbone, PixelScaling, load_backbone
from talktag.encoders.loading import freeze
from talktag.images.preprocessing import render
from talktag.learners.kinds import Fitted
from talktag.learners.small_resnet import SmallResNet
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.batches import in_threads, run_batches
from talktag.machine.checkpoints import verified
from talktag.machine.disk import atomic
from talktag.machine.hardware import Hardware, choose_hardware
from talktag.machine.progress import progress
from talktag.settings.training import FineTuned

FRAMED_AT_ONCE = 8
SMALL_SHAPES = {"resnet": (64, 2), "slim": (32, 1)}  # channels at the first stage, and blocks in each
SUBJECTS_PER_BATCH = {"cpu": 64, "mps": 128, "cuda": 256}


class ExactConvolution(nn.Conv2d):
    """In float32, whatever the precision.

    Batch norm magnifies a filter's answer to an even sky up to a hundredfold, and its rounding with it. A network
    that had learned that rounding would be wrong on any other hardware.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


def _backbone(spec: FineTuned) -> Backbone:
    size = spec.preprocessing[spec.inputs[0]].size
    if spec.trunk in SMALL_SHAPES:
        return Backbone(SmallResNet(spec.channels, *SMALL_SHAPES[spec.trunk]), spec.trunk, size, PixelScaling())
    assert spec.checkpoint
    return load_backbone(verified(spec.checkpoint), size, "first")


class ImageNetwork(nn.Module):
    """A subject's images as channels of one picture, so that the network sees how they line up."""

    def __init__(self, spec: FineTuned) -> None:
        super().__init__()
        count, self.backbone = len(spec.inputs), _backbone(spec)
        self.mix: nn.Module = nn.Identity()
        if count > 1:
            self.mix = nn.Conv2d(3 * count, 3, 1, bias=False)
            # To start with, each image in grey takes its own part of the spectrum.
            shares = torch.eye(count).repeat_interleave(3, dim=0).view(3, count, -1).mean(dim=1)
            self.mix.weight.data = (shares.repeat_interleave(3, dim=1) / 3)[..., None, None]
        with torch.no_grad():
            width = self.backbone.eval()(torch.zeros(1, spec.channels, self.backbone.size, self.backbone.size)).shape[1]
        self.head = nn.Linear(width, spec.tags)
        nn.init.zeros_(self.head.bias)
        first = next((layer for layer in self.backbone.modules() if isinstance(layer, nn.Conv2d)), None)
        for layer in (self.mix, first) if spec.exact_input else ():
            if type(layer) is nn.Conv2d:
                layer.__class__ = ExactConvolution

    @classmethod
    def pretrained(cls, spec: FineTuned) -> "ImageNetwork":
        if isinstance(small := (network := cls(spec)).backbone.network, SmallResNet):
            assert spec.checkpoint
            small.start_from(load_file(Path(verified(spec.checkpoint).location, "model.safetensors")))
        return network

    @classmethod
    def restored(cls, fitted: Fitted[FineTuned], fold: int = 0) -> "ImageNetwork":
        network = cls(fitted.spec)
        network.load_state_dict({key: torch.tensor(fitted.arrays[f"{fold}/{key}"]) for key in network.state_dict()})
        return network

    def features(self, images: torch.Tensor) -> torch.Tensor:
        return self.backbone(self.mix(images).contiguous(memory_format=torch.channels_last))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(images)).float()


def hardware_for(spec: FineTuned, hardware: Hardware | None) -> Hardware:
    """On a card, 16 bits would make a small network no faster, and move its probabilities by up to a tenth."""
    hardware = hardware or choose_hardware()
    return replace(hardware, dtype=torch.float32) if spec.trunk in SMALL_SHAPES and hardware.kind != "cpu" else hardware


_loaded: WeakKeyDictionary[Fitted, dict[Hardware, dict[int, ImageNetwork]]] = WeakKeyDictionary()


def networks_of(fitted: Fitted[FineTuned], hardware: Hardware) -> dict[int, ImageNetwork]:
    """By fold, ready to run. They are loaded only once."""
    if hardware not in _loaded.setdefault(fitted, {}):
        folds = sorted({int(fold) for name in fitted.arrays if (fold := name.partition("/")[0]).isdigit()})
        networks = {fold: ImageNetwork.restored(fitted, fold) for fold in folds}
        for network in networks.values():
            if isinstance(network.backbone.network, SmallResNet):
                network.backbone.network.fold_norms()
            freeze(network, hardware)
        _loaded[fitted][hardware] = networks
    return _loaded[fitted][hardware]


def outputs_of(
    forward: Callable[[torch.Tensor], torch.Tensor],
    width: int,
    spec: FineTuned,
    subjects: Subjects,
    size: int,
    hardware: Hardware,
) -> np.ndarray:
    """`forward` of each subject's frame; NaN for one that has no image."""

    def prepare(rows: list[int]) -> tuple[list[int], torch.Tensor]:
        return rows, stack_images(spec, subjects, rows, size, hardware.prepares_on)

    rows, step = np.flatnonzero(subjects.has_any(spec.inputs)).tolist(), SUBJECTS_PER_BATCH[hardware.kind]
    outputs = np.full((len(subjects), width), np.nan, np.float32)
    batches = (rows[start : start + step] for start in range(0, len(rows), step))
    for batch, values in run_batches(batches, prepare, forward, hardware):
        outputs[batch] = values
    return outputs


def stack_images(
    spec: FineTuned, subjects: Subjects, rows: Sequence[int], size: int, device: str = "cpu"
) -> torch.Tensor:
    """Shape (rows, channels of all images, size, size). A missing image is black."""
    if subjects.frames and subjects.frames.pixels.shape[1:] == (spec.channels * len(spec.inputs), size, size):
        return torch.from_numpy(subjects.frames.of(rows))
    stack = torch.zeros((len(rows), len(spec.inputs), spec.channels, size, size), dtype=torch.uint8, device=device)
    for index, name in enumerate(spec.inputs):
        images = [subjects.images[name][row] for row in rows] if name in subjects.images else []
        places, rendered = render(images, spec.preprocessing[name], size, device, spec.channels)
        if places:
            stack[places, index] = rendered.mul_(255).round_().clamp_(0, 255).byte()
    return stack.flatten(1, 2)


def with_frames(spec: FineTuned, subjects: Subjects, threads: int, path: Path | None = None) -> Subjects:
    """They lie on disk, so that no epoch or fold decodes an image, and memory stays flat."""
    subjects, rows = replace(subjects, frames=None), range(len(subjects))
    batches = (rows[start : start + FRAMED_AT_ONCE] for start in rows[::FRAMED_AT_ONCE])
    shape = (len(subjects), spec.channels * len(spec.inputs), spec.size, spec.size)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a mapped file outlives its name
        with atomic(path := path or Path(folder, "frames")) as stream, progress("framing images", len(rows)) as advance:
            np.lib.format.write_array_header_1_0(stream, {"descr": "|u1", "fortran_order": False, "shape": shape})
            for stack in in_threads(lambda batch: stack_images(spec, subjects, batch, spec.size), batches, threads):
                stream.write(stack.numpy().tobytes())
                advance(len(stack))
        return replace(subjects, frames=Frames(np.load(path, mmap_mode="r"), np.arange(len(rows))))
