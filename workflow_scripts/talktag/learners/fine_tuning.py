"""Fine-tuning an image network."""

import logging
import math
from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from talktag.encoders.batches import in_threads
from talktag.encoders.hardware import Hardware
from talktag.files.arrays import Arrays
from talktag.files.errors import InputError
from talktag.files.progress import progress
from talktag.images.framing import fit_preprocessing
from talktag.labels.matrix import Labels
from talktag.learners.base import Fitted
from talktag.learners.examples import Examples, Frames
from talktag.learners.fine_tuned import FineTuned
from talktag.learners.image_network import ExactConvolution, ImageNetwork, ensemble_logits
from talktag.settings.inputs import Preprocessing

BATCH = 32
FEEDERS = 4  # threads that fetch batches ahead, so that a card does not wait for the disk
MOST_UNROUNDED = 2**14  # weights in a layer, which spares the first one
IMAGE_DROPOUT = 0.08
STRETCH_SPREAD = 0.4  # in the logarithm of the power
# A network without batch norm is thrown off by the full rate, and a transformer most of all.
CONVNEXT_RATE, OTHER_RATE = 0.25, 0.05
# The share of the steps that the running average of the weights looks back over.
AVERAGED = 0.25

# From a batch's logits and its rows.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

log = logging.getLogger(__name__)


def choose_framing(learner: FineTuned, examples: Examples) -> dict[str, Preprocessing]:
    kinds, shares = {name: learner.kinds[name] for name in learner.inputs}, bool((examples.labels.values % 1).any())
    chosen = fit_preprocessing(examples.inputs.images, kinds, shares)
    # A few networks take only their own size.
    size = ImageNetwork(learner.with_settings(preprocessing=chosen, tags=1)).backbone.size
    log.info("Preprocessing: %s", chosen)
    return {name: how.model_copy(update={"size": size}) for name, how in chosen.items()}


def fine_tune(learner: FineTuned, examples: Examples, fold: int, hardware: Hardware) -> Fitted:
    """Learn from every fold but this one, for a set number of epochs, so that it stays wholly unseen."""
    torch.manual_seed(learner.seed + fold)
    unseen = examples.folds(learner.folds, learner.seed) == fold
    seen, network = examples.take(~unseen), ImageNetwork(learner)
    assert seen.inputs.frames
    with hardware.turn():
        loss = _label_loss(seen.labels, examples.labels.exclusive, hardware.device)
        arrays = train(network, seen.inputs.frames, loss, learner, hardware)
    held_out = np.full(examples.labels.values.shape, np.nan, np.float32)
    fitted = Fitted(learner, {f"{fold}/{name}": array for name, array in arrays.items()}, held_out)
    held_out[unseen] = ensemble_logits(learner, fitted, examples.inputs.take(unseen), hardware, every_turn=True)
    return fitted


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


def share_of_rate(backbone: torch.nn.Module) -> float:
    if _has_batch_norm(backbone):
        return 1
    layers = {type(layer).__name__ for layer in backbone.modules()}
    return CONVNEXT_RATE if any(name.lower().startswith(("convnext", "cnblock")) for name in layers) else OTHER_RATE


def train(network: ImageNetwork, frames: Frames, loss_of: Loss, learner: FineTuned, hardware: Hardware) -> Arrays:
    """The weights that it ends with. On a CPU it uses one core, so that they do not depend on how many there are."""
    network.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for layer in network.modules():
        # A CPU finds these layers' gradients up to three times as fast in float32.
        if hardware.kind == "cpu" and type(layer) is torch.nn.Conv2d and layer.groups > 1:
            layer.__class__ = ExactConvolution
    rate = learner.learning_rate
    rates = [rate * share_of_rate(network.backbone), rate, rate]
    parts = [{"params": list(part.parameters())} for part in (network.backbone, network.mix, network.head)]
    optimiser = torch.optim.AdamW(parts, weight_decay=0.05, fused=True)
    batches = math.ceil(len(frames.places) / BATCH)
    steps = max(learner.epochs * batches, 10)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.15)
    average = None
    if not _has_batch_norm(network):  # whose statistics would not suit averaged weights
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / (AVERAGED * steps)))
    scaler = torch.GradScaler(hardware.kind, enabled=hardware.dtype == torch.float16)

    def fetch(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        images = torch.from_numpy(frames.of(rows.tolist()))
        return rows, images.pin_memory() if hardware.kind == "cuda" else images

    with progress("fine-tuning", learner.epochs * batches) as advance:
        for epoch in range(learner.epochs):
            total = torch.zeros((), device=hardware.device)
            for rows, images in in_threads(fetch, torch.randperm(len(frames.places)).tensor_split(batches), FEEDERS):
                batch = augment(images.to(hardware.device, non_blocking=True) / 255, learner.turns)
                with hardware.autocast():
                    logits = network(batch)
                loss = loss_of(logits, rows)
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


def augment(images: torch.Tensor, turns: bool) -> torch.Tensor:
    """Shift and scale a little, and now and then hide one of several images. Turn, mirror and restretch the sky."""
    count, channels = images.shape[:2]
    if turns:
        powers = torch.exp(STRETCH_SPREAD * (2 * torch.rand(count, channels // 3, 1, 1) - 1))
        images = images ** powers.repeat_interleave(3, dim=1).to(images.device)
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
