"""Fine-tuning one fold's image network."""

import logging
import math
import tempfile
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from tqdm import trange

from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.hardware import Hardware, in_threads, wait_for_card
from talktag.errors import InputError
from talktag.images.framing import fit_views
from talktag.models.examples import Examples, prior_logits
from talktag.models.fine_tuned import ImageNetwork, stack_images
from talktag.models.member import Member

BATCH = 32
IMAGE_DROPOUT = 0.08
# Transformers are thrown off by the rate that suits a convolutional network.
RATE_WITHOUT_BATCH_NORM = 0.05

log = logging.getLogger(__name__)


def fine_tune(
    examples: Examples,
    names: list[str],
    settings: dict[str, Any],
    fold: int,
    checkpoint: Checkpoint,
    hardware: Hardware,
) -> Member:
    """Learn from every fold but this one, for a set number of epochs, so that it stays wholly unseen."""
    torch.manual_seed(settings["seed"] + fold)
    views = fit_views(examples.inputs.image_paths, {name: settings["kinds"][name] for name in names})
    log.info("Views: %s", views)
    seen = examples.take(examples.folds(settings["folds"], settings["seed"]) != fold)
    network = ImageNetwork(checkpoint.verified(), list(views.values()), seen.labels.shape[1])
    size = network.backbone.size
    # On disk, so that memory does not grow with the data set.
    with tempfile.TemporaryFile() as file:
        subjects = zip(*(seen.inputs.image_paths[name] for name in names), strict=True)
        for stack in in_threads(
            lambda paths: stack_images(paths, list(views.values()), size), subjects, hardware.threads
        ):
            file.write(stack.numpy().tobytes())

        def read(rows: torch.Tensor) -> torch.Tensor:
            images = np.empty((len(rows), 3 * len(names), size, size), np.uint8)
            for image, row in zip(images, rows.tolist(), strict=True):
                file.seek(row * image.nbytes)
                file.readinto(image.data)
            return torch.from_numpy(images)

        _train(network, read, seen.labels, examples.exclusive, settings, hardware)

    # Half precision halves the saved model; scores are always computed from these rounded weights.
    arrays = {f"{fold}/{k}": (v.half() if v.ndim > 1 else v).cpu().numpy() for k, v in network.state_dict().items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError("training.tuned.learning_rate: fine-tuning diverged. Lower it.")
    described = {"views": {name: asdict(view) for name, view in views.items()}, "checkpoint": asdict(checkpoint)}
    return Member("fine_tuned", names, settings | described | {"tags": seen.labels.shape[1]}, arrays)


def score_unseen(member: Member, fold: int, examples: Examples, hardware: Hardware) -> np.ndarray:
    """Logits for the examples; NaN for those that this fold learned from."""
    unseen = examples.folds(member.settings["folds"], member.settings["seed"]) == fold
    logits = np.full(examples.labels.shape, np.nan, np.float32)
    logits[unseen] = member.score(examples.inputs.take(unseen), hardware)
    return logits


def _train(
    network: ImageNetwork, read: Any, labels: np.ndarray, exclusive: bool, settings: dict[str, Any], hardware: Hardware
) -> None:
    if hardware.device == "cuda":
        wait_for_card()
    network.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    targets = torch.from_numpy(labels).float().to(hardware.device)
    # The prior is added outside the network, so that its own logits are evidence, like other members'.
    prior = torch.from_numpy(prior_logits(labels)).float().to(hardware.device)
    normalised = any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())
    rate = settings["learning_rate"]
    rates = [rate if normalised else rate * RATE_WITHOUT_BATCH_NORM, rate, rate]
    parts = [{"params": list(part.parameters())} for part in (network.backbone, network.mix, network.head)]
    optimiser = torch.optim.AdamW(parts, weight_decay=0.05, fused=True)
    batches = math.ceil(len(labels) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rates, max(settings["epochs"] * batches, 10), pct_start=0.15
    )
    scaler = torch.GradScaler(hardware.device, enabled=hardware.dtype == torch.float16)
    turns = "picture" not in settings["kinds"].values()

    for epoch in trange(settings["epochs"], desc="fine-tuning", unit="epoch", mininterval=10):
        total = 0.0
        for rows in torch.randperm(len(labels)).tensor_split(batches):
            images = augment(read(rows).to(hardware.device) / 255, turns)
            with hardware.autocast():
                logits = network(images) + prior
            if exclusive:
                loss = functional.cross_entropy(logits, targets[rows], label_smoothing=0.05)
            else:
                loss = functional.binary_cross_entropy_with_logits(logits, targets[rows])
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
            total += loss.item() / batches
        log.info("epoch %d: loss %.4f", epoch + 1, total)


def augment(images: torch.Tensor, turns: bool) -> torch.Tensor:
    """Shift and scale a little, turn and mirror if the kind allows, and now and then hide one of several images."""
    count, channels = images.shape[:2]
    angle = torch.rand(count) * 2 * math.pi * turns
    mirror = torch.where((torch.rand(count) < 0.5) & turns, -1, 1)
    scale = torch.exp(0.1 * (2 * torch.rand(count) - 1))
    cos, sin, shift = scale * angle.cos(), scale * angle.sin(), 0.02 * torch.randn(2, count)
    affine = torch.stack([cos * mirror, -sin, shift[0], sin * mirror, cos, shift[1]], dim=1).view(count, 2, 3)
    grid = functional.affine_grid(affine.to(images.device), list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="zeros" if turns else "reflection", align_corners=False)
    if channels > 3:
        hidden = functional.one_hot(torch.randint(channels // 3, (count,)), channels // 3)
        hidden *= torch.rand(count, 1) < IMAGE_DROPOUT
        images *= (1 - hidden).repeat_interleave(3, dim=1)[..., None, None].to(images.device)
    return images
