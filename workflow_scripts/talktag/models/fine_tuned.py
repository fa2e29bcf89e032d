"""Scoring with fine-tuned image networks: one per fold, each looking from another side."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import nn

from talktag.embeddings.acceleration import freeze
from talktag.embeddings.backbones import load_backbone
from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.hardware import Hardware, choose_hardware, run_batches
from talktag.images.pixels import BadImage
from talktag.images.views import View, render, turned
from talktag.models.examples import Inputs
from talktag.models.member import Member


class ImageNetwork(nn.Module):
    """A subject's images as channels of one picture, so that the network sees how they line up."""

    def __init__(self, checkpoint: Checkpoint, views: Sequence[View], tags: int) -> None:
        super().__init__()
        self.backbone = load_backbone(checkpoint, views[0].size, "first")
        self.mix: nn.Module = nn.Identity()
        if len(views) > 1:
            self.mix = nn.Conv2d(3 * len(views), 3, 1, bias=False)
            # To start with, each image in grey takes its own part of the spectrum.
            shares = torch.eye(len(views)).repeat_interleave(3, dim=0).view(3, len(views), -1).mean(dim=1)
            self.mix.weight.data = (shares.repeat_interleave(3, dim=1) / 3)[..., None, None]
        with torch.no_grad():
            width = self.backbone.eval()(torch.zeros(1, 3, self.backbone.size, self.backbone.size)).shape[1]
        self.head = nn.Linear(width, tags)
        nn.init.zeros_(self.head.bias)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.backbone(self.mix(images).contiguous(memory_format=torch.channels_last))
        return self.head(features).float()


def stack_images(paths: Sequence[str], views: Sequence[View], size: int) -> torch.Tensor:
    """Bytes of shape (3 per image, size, size). A missing image is black."""
    stack = torch.zeros((len(views), 3, size, size), dtype=torch.uint8)
    for index, (path, view) in enumerate(zip(paths, views, strict=True)):
        with suppress(BadImage):  # the manifest lists it
            if path:
                stack[index] = (render(path, view, size) * 255).round().clamp(0, 255)
    return stack.flatten(0, 1)


def views_of(member: Member) -> list[View]:
    return [View(**member.settings["views"][name]) for name in member.inputs]


def _networks(member: Member, hardware: Hardware) -> dict[int, ImageNetwork]:
    if hardware not in member.loaded:
        checkpoint = Checkpoint(**member.settings["checkpoint"]).verified()
        networks = {}
        for fold in sorted({int(name.partition("/")[0]) for name in member.arrays}):
            network = networks[fold] = ImageNetwork(checkpoint, views_of(member), member.settings["tags"])
            network.load_state_dict({key: torch.tensor(member.arrays[f"{fold}/{key}"]) for key in network.state_dict()})
            freeze(network, hardware)
        member.loaded[hardware] = networks
    return member.loaded[hardware]


def score(member: Member, inputs: Inputs, hardware: Hardware | None = None) -> np.ndarray:
    hardware = hardware or choose_hardware()
    networks, views = _networks(member, hardware), views_of(member)
    size = next(iter(networks.values())).backbone.size
    turns = "picture" not in member.settings["kinds"].values()
    paths = [inputs.image_paths.get(name, [""] * len(inputs)) for name in member.inputs]

    def prepare(rows: list[int]) -> tuple[list[int], torch.Tensor]:
        return rows, torch.stack([stack_images([each[row] for each in paths], views, size) for row in rows])

    def forward(images: torch.Tensor) -> torch.Tensor:
        logits = [net(turned(images, fold if turns else 0) / 255) for fold, net in networks.items()]
        return torch.stack(logits).mean(dim=0)

    rows = np.flatnonzero(inputs.has_any(member.inputs)).tolist()
    step = 16 if hardware.device == "cpu" else 128
    logits = np.full((len(inputs), member.settings["tags"]), np.nan, np.float32)
    for batch, values in run_batches(
        (rows[i : i + step] for i in range(0, len(rows), step)), prepare, forward, hardware
    ):
        logits[batch] = values
    return logits
