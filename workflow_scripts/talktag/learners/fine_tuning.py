"""Image networks that are fine-tuned on the pixels: one per fold, each looking at the sky from another side."""

import gc
import logging
import math
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from talktag.errors import InputError
from talktag.files.arrays import Arrays
from talktag.images.preprocessing import are_grey, fit_preprocessing, turned
from talktag.labels.matrix import Labels
from talktag.learners.image_network import (
    SMALL_SHAPES,
    ExactConvolution,
    ImageNetwork,
    hardware_for,
    networks_of,
    outputs_of,
)
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.batches import in_threads
from talktag.machine.hardware import Hardware
from talktag.machine.progress import progress
from talktag.settings.training import FineTuned

TURNS = 8
# A fold of n examples gets a / n ** b epochs.
SKY_EPOCHS, PICTURE_EPOCHS = (150, 0.3), (380, 0.5)
FEEDERS = 4  # threads that fetch batches ahead, so that a card does not wait for the disk
MOST_UNROUNDED = 2**14  # weights in a layer, which spares the first one
IMAGE_DROPOUT = 0.08
# How far augmentation goes: in the logarithms of the power, the brightness, the size and a picture's shape.
STRETCH_SPREAD, GAIN_SPREAD, SKY_ZOOM, PICTURE_ZOOM, PICTURE_ASPECT = 0.7, 0.4, 0.2, 0.1, 0.15
SKY_SHIFT, PICTURE_SHIFT = 0.02, 0.05  # standard deviations, in half-widths
# A network without batch norm is thrown off by the full rate, and a transformer most of all.
CONVNEXT_RATE, OTHER_RATE = 0.25, 0.05
SMALL_RATES = {"resnet": 1.0, "slim": 2.5}
# The share of the steps that the running average of the weights looks back over.
AVERAGED = 0.25

# From a batch's logits and its rows.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

log = logging.getLogger(__name__)
_seeding = threading.Lock()
# Recorded steps run on a stream of their own, as they are meant to.
warnings.filterwarnings("ignore", "The AccumulateGrad node's stream does not match")


def framed(spec: FineTuned, examples: Subjects) -> FineTuned:
    """With the preprocessing that suits these examples."""
    kinds, shares = {name: spec.kinds[name] for name in spec.inputs}, bool((examples.labels.values % 1).any())
    chosen = fit_preprocessing(examples.images, kinds, shares, small=spec.trunk == "resnet")
    if spec.trunk == "whole":  # a few networks take only their own size
        size = ImageNetwork(spec.with_settings(preprocessing=chosen, tags=1)).backbone.size
        chosen = {name: how.model_copy(update={"size": size}) for name, how in chosen.items()}
    grey = spec.trunk == "resnet" and len(kinds) == 1 and are_grey(examples.images[spec.inputs[0]])
    epochs = epochs_for(spec, len(examples) * (1 - 1 / spec.folds)) if spec.epochs is None else spec.epochs
    log.info("Epochs: %d. Preprocessing: %s", epochs, chosen)
    found = {"preprocessing": chosen, "channels": 1 if grey else 3, "tags": examples.labels.tags, "epochs": epochs}
    return spec.with_settings(**found, exact_input=True)


def epochs_for(spec: FineTuned, examples: float) -> int:
    """Few examples need many epochs, but not as many steps as many do."""
    most, falling = SKY_EPOCHS if spec.turns else PICTURE_EPOCHS
    return max(round(most / examples**falling), 1)


def fit(spec: FineTuned, examples: Subjects, fold: int, hardware: Hardware) -> Fitted[FineTuned]:
    """Learn from every fold but this one, for a set number of epochs, so that it stays wholly unseen."""
    network, random = seeded(spec.seed + fold, lambda: ImageNetwork.pretrained(spec))
    unseen = examples.folds(spec.folds, spec.seed) == fold
    seen = examples.take(~unseen)
    assert seen.frames
    with hardware.turn():
        loss = _label_loss(seen.labels, examples.labels.exclusive, hardware.device)
        arrays = optimise(network, seen.frames, loss, spec, hardware, random)
    fitted = Fitted(spec, {f"{fold}/{name}": array for name, array in arrays.items()})
    held_out = np.full(examples.labels.values.shape, np.nan, np.float32)
    held_out[unseen] = logits(fitted, examples.take(unseen), hardware, every_turn=True)
    return Fitted(spec, fitted.arrays, examples.by_id(held_out))


def logits(
    fitted: Fitted[FineTuned], subjects: Subjects, hardware: Hardware | None, every_turn: bool = False
) -> np.ndarray:
    """`every_turn` is for a fold alone, which lacks the other networks' points of view."""
    spec, hardware = fitted.spec, hardware_for(fitted.spec, hardware)
    with _seeding:
        networks = networks_of(fitted, hardware)

    def turns(fold: int) -> Iterable[int]:
        return [0] if not spec.turns else range(TURNS) if every_turn else [spec.first_turn + fold]

    def forward(images: torch.Tensor) -> torch.Tensor:
        each = [net(turned(images, turn) / 255) for fold, net in networks.items() for turn in turns(fold)]
        return torch.stack(each).mean(dim=0)

    return outputs_of(forward, spec.tags, spec, subjects, next(iter(networks.values())).backbone.size, hardware)


def seeded(seed: int, build: Callable[[], ImageNetwork]) -> tuple[ImageNetwork, torch.Generator]:
    """Building draws on torch's one generator. The fit goes on with a copy, so that folds can share a process."""
    with _seeding:
        torch.manual_seed(seed)
        return build(), torch.default_generator.clone_state()


def _label_loss(labels: Labels, exclusive: bool, device: str) -> Loss:
    # The prior is added outside the network, so that a logit of zero says nothing either way, as in other learners.
    values, weights, prior = (
        torch.from_numpy(each).float().to(device) for each in (labels.values, labels.weights, labels.prior_logits())
    )

    def loss(logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        if exclusive:
            losses = functional.cross_entropy(logits + prior, values[rows], label_smoothing=0.05, reduction="none")
            return (losses * weights[rows].mean(dim=1)).mean()
        return functional.binary_cross_entropy_with_logits(logits + prior, values[rows], weights[rows])

    return loss


def _has_batch_norm(network: torch.nn.Module) -> bool:
    return any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())


def _is_convnext(network: torch.nn.Module) -> bool:
    return any(type(layer).__name__.lower().startswith(("convnext", "cnblock")) for layer in network.modules())


def share_of_rate(backbone: torch.nn.Module) -> float:
    return 1 if _has_batch_norm(backbone) else CONVNEXT_RATE if _is_convnext(backbone) else OTHER_RATE


def optimise(
    network: ImageNetwork, frames: Frames, loss_of: Loss, spec: FineTuned, hardware: Hardware, random: torch.Generator
) -> Arrays:
    """The weights that it ends with. On a CPU it uses one core, so that they do not depend on how many there are."""
    hardware, epochs = hardware_for(spec, hardware), spec.epochs or 0
    hardware = hardware if spec.trunk in SMALL_SHAPES else hardware.quickest()
    network.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    convnext = _is_convnext(network)
    for layer in (each for each in network.modules() if type(each) is torch.nn.Conv2d and each.groups > 1):
        if convnext:  # its spatial filters serve as they are, and their gradients take a fifth of the time
            layer.requires_grad_(False)
        if hardware.kind == "cpu":  # which finds these layers' gradients up to three times as fast in float32
            layer.__class__ = ExactConvolution
    rate = spec.learning_rate * SMALL_RATES.get(spec.trunk, 1)
    rates = [rate * share_of_rate(network.backbone), rate, rate]
    parts = [{"params": list(part.parameters())} for part in (network.backbone, network.mix, network.head)]
    optimiser = torch.optim.AdamW(parts, weight_decay=0.05, fused=True)
    batches = math.ceil((count := len(frames.places)) / spec.batch_size)
    steps, size = max(epochs * batches, 10), math.ceil(count / batches)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.15)
    average = None
    if not _has_batch_norm(network):  # whose statistics would not suit averaged weights
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / (AVERAGED * steps)))
    scaler = torch.GradScaler(hardware.kind, enabled=hardware.dtype == torch.float16)

    # A card would otherwise spend most of its time waiting for Python. Not every other network can be recorded.
    if hardware.kind == "cuda" and (convnext or spec.trunk in SMALL_SHAPES):
        gc.collect()  # an earlier fold's recording, if it were freed during this one, would break it
        with hardware.autocast():
            example = torch.from_numpy(frames.of(range(size))).to(hardware.device) / 255
            torch.cuda.make_graphed_callables(network, (example,), allow_unused_input=True)

    def fetch(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        images = torch.from_numpy(frames.of(rows.tolist()))
        return rows, images.pin_memory() if hardware.kind == "cuda" else images

    with progress("fine-tuning", epochs * batches) as advance:
        for epoch in range(epochs):
            total, order = torch.zeros((), device=hardware.device), torch.randperm(count, generator=random)
            for rows, images in in_threads(fetch, order.repeat(2)[: batches * size].split(size), FEEDERS):
                batch = augment(images.to(hardware.device, non_blocking=True) / 255, spec.turns, random)
                with hardware.autocast():
                    outputs = network(batch)
                loss = loss_of(outputs, rows)
                optimiser.zero_grad()
                scaler.scale(loss).backward()
                scaler.step(optimiser)
                scaler.update()
                schedule.step()
                if average:
                    average.update_parameters(network)
                total += loss.detach()
                advance(1)
            log.info("epoch %d: loss %.4f", epoch + 1, total.item() / batches)

    # Half precision halves the saved model; scores are always computed from these rounded weights.
    weights = (average.module if average else network).state_dict().items()
    arrays = {name: (each.half() if each.numel() > MOST_UNROUNDED else each).cpu().numpy() for name, each in weights}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError("training.tuned.learning_rate: fine-tuning diverged. Lower it.")
    return arrays


def augment(images: torch.Tensor, turns: bool, random: torch.Generator) -> torch.Tensor:
    """Shift and scale a little, and now and then hide one of several images. Turn, mirror and restretch the sky."""
    (count, channels), rand = images.shape[:2], partial(torch.rand, generator=random)
    colours = min(channels, 3)

    def factors(spread: float, *shape: int) -> torch.Tensor:
        return torch.exp(spread * (2 * rand(count, *shape) - 1))

    if turns:
        powers, gains = (
            factors(spread, channels // colours, 1, 1).repeat_interleave(colours, dim=1).to(images.device)
            for spread in (STRETCH_SPREAD, GAIN_SPREAD)
        )
        images = images**powers * gains
    angle = rand(count) * 2 * math.pi * turns
    mirror = torch.where((rand(count) < 0.5) & turns, -1, 1)
    scale, aspect = factors(SKY_ZOOM if turns else PICTURE_ZOOM), factors(0 if turns else PICTURE_ASPECT)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    across, down = (SKY_SHIFT if turns else PICTURE_SHIFT) * torch.randn(2, count, generator=random)
    affine = torch.stack([cos * mirror * aspect, -sin, across, sin * mirror, cos / aspect, down], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine.to(images.device), list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="zeros" if turns else "reflection", align_corners=False)
    if channels > 3:
        hidden = functional.one_hot(torch.randint(channels // 3, (count,), generator=random), channels // 3)
        hidden *= rand(count, 1) < IMAGE_DROPOUT
        images *= (1 - hidden).repeat_interleave(3, dim=1)[..., None, None].to(images.device)
    return images
