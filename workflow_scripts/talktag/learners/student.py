"""One image network that learns to answer as a whole model does."""

import logging
import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from talktag.files.arrays import Arrays
from talktag.learners.fine_tuning import optimise, seeded
from talktag.learners.image_network import ImageNetwork, networks_of, outputs_of
from talktag.learners.int8 import Int8ResNet, is_plain_resnet, quantise
from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.batches import in_threads
from talktag.machine.hardware import Hardware, choose_hardware
from talktag.settings.training import FineTuned, Student

# The magnified centre of a map keeps its detail at this size, which takes under half the arithmetic.
SKY_SIZE = 64
# Softer answers say more of which other tags a subject resembles.
TEMPERATURE = 2.0
SUREST = 1e-5
PATCHES = 4  # a side
INT8 = "int8/"
INT8_SAMPLE_PIXELS = 192 * 64**2
# The mean change of a subject's most changed probability, above which the network is kept in floating point alone.
MOST_INT8_ERROR = 0.02

log = logging.getLogger(__name__)


def student_of(start: FineTuned, labelled: int, subjects: int) -> Student:
    """Unlabelled subjects take the place of later epochs, down to half of them."""
    epochs = math.ceil(start.epochs * max(labelled / subjects, 0.5))
    spec = Student(**dict(start) | {"folds": 1, "epochs": epochs})
    if not (spec.turns and is_plain_resnet(ImageNetwork(spec).backbone.network)):
        return spec
    smaller = {name: how.model_copy(update={"size": SKY_SIZE}) for name, how in spec.preprocessing.items()}
    return spec.with_settings(preprocessing=smaller)


def fit(
    spec: Student, start: Fitted, frames: Frames, probabilities: np.ndarray, exclusive: bool, hardware: Hardware
) -> tuple[Fitted, np.ndarray]:
    """From the first fold of `start`, a network and the intercepts with which its logits give `probabilities`."""
    network, random = seeded(spec.seed, lambda: ImageNetwork.restored(Fitted(spec, start.arrays)))
    to_logits = np.log if exclusive else logit
    probabilities = probabilities.clip(SUREST, 1 - SUREST)
    intercepts = to_logits(probabilities.mean(axis=0))
    with hardware.turn():
        taught, shift = (
            torch.tensor(each).float().to(hardware.device) for each in (to_logits(probabilities), intercepts)
        )

        def loss(logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
            own, teachers = (logits + shift) / TEMPERATURE, taught[rows] / TEMPERATURE
            if exclusive:
                return functional.cross_entropy(own, teachers.softmax(dim=1))
            return functional.binary_cross_entropy_with_logits(own, teachers.sigmoid())

        arrays = {f"0/{name}": array for name, array in optimise(network, frames, loss, spec, hardware, random).items()}

    def as_probabilities(logits: torch.Tensor) -> torch.Tensor:
        logits = logits + torch.from_numpy(intercepts)
        return logits.softmax(dim=1) if exclusive else logits.sigmoid()

    # In one thread, like the training, so that its rounding does not depend on the number of cores.
    (quantised,) = in_threads(lambda fitted: _in_int8(fitted, frames, as_probabilities), [Fitted(spec, arrays)], 1)
    return Fitted(spec, arrays | quantised), intercepts


@torch.no_grad()
def _in_int8(fitted: Fitted, frames: Frames, as_probabilities: Callable[[torch.Tensor], torch.Tensor]) -> Arrays:
    network = ImageNetwork.restored(fitted).eval()
    if not is_plain_resnet(resnet := network.backbone.network):
        return {}
    rows = np.random.default_rng(0).permutation(len(frames.places))[: INT8_SAMPLE_PIXELS // network.backbone.size**2]
    scaled: list[torch.Tensor] = []
    with resnet.register_forward_pre_hook(lambda _, inputs: scaled.extend(inputs)):
        exact = network(torch.from_numpy(frames.of(rows.tolist())) / 255)
    quantised, features = quantise(resnet, scaled[0])
    error = float((as_probabilities(network.head(features)) - as_probabilities(exact)).abs().amax(dim=1).mean())
    log.info("In 8 bits, a subject's probabilities change by %.3f", error)
    return {INT8 + name: each.numpy() for name, each in quantised.items()} if error <= MOST_INT8_ERROR else {}


def logits(fitted: Fitted[Student], subjects: Subjects, hardware: Hardware | None) -> np.ndarray:
    """Each subject's logits, and after them its features: those of the network, and the brightness of each patch."""
    spec, hardware = fitted.spec, hardware or choose_hardware()

    def in_int8(network: ImageNetwork) -> None:
        own = {name.removeprefix(INT8): torch.tensor(a) for name, a in fitted.arrays.items() if name.startswith(INT8)}
        if own and hardware.int8:
            network.backbone.network = Int8ResNet(network.backbone.network, own)

    network = networks_of(fitted, hardware, in_int8)[0]

    def forward(images: torch.Tensor) -> torch.Tensor:
        features = network.features(images := images / 255)
        # The network has learned to overlook whatever has no bearing on the tags, such as stripes across the sky.
        brightness = functional.adaptive_avg_pool2d(images.mean(dim=1), PATCHES).flatten(1)
        return torch.cat([network.head(features).float(), features.float(), brightness], dim=1)

    width = spec.tags + network.head.in_features + PATCHES**2
    return outputs_of(forward, width, spec, subjects, spec.size, hardware)
