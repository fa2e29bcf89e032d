"""One image network that learns to answer as a whole model does."""

import math

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from talktag.learners.fine_tuning import optimise, seeded
from talktag.learners.image_network import ImageNetwork, hardware_for, networks_of, outputs_of
from talktag.learners.kinds import Fitted
from talktag.learners.small_resnet import SmallResNet
from talktag.learners.subjects import Frames, Subjects
from talktag.machine.hardware import Hardware
from talktag.settings.training import FineTuned, Student

# Softer answers say more of which other tags a subject resembles.
TEMPERATURE = 2.0
SUREST = 1e-5
PATCHES = 4  # a side
# With fewer subjects to be taught on, the slim network loses too much of what its teacher learned before.
FEWEST_FOR_SLIM = 1000
# Its epochs, over those that a fold of as many subjects would get. The slim network has more to learn.
SLIM_EPOCHS, OTHER_EPOCHS = 3.5, 0.3
# For a whole network with batch norm. A map's magnified centre keeps its detail at this size.
SKY_SIZE = 64


def student_of(start: Fitted[FineTuned], labelled: int, subjects: int) -> Student:
    """It is taught on `subjects`, of which its teacher learned from the `labelled` ones."""
    spec = Student(**dict(start.spec) | {"folds": 1})
    epochs = (spec.epochs or 0) * math.sqrt(labelled / subjects)
    if spec.trunk == "resnet" and subjects >= FEWEST_FOR_SLIM:
        return spec.with_settings(trunk="slim", epochs=math.ceil(SLIM_EPOCHS * epochs), batch_size=2 * spec.batch_size)
    if spec.trunk == "whole" and spec.turns and any(name.endswith("running_mean") for name in start.arrays):
        smaller = {name: how.model_copy(update={"size": SKY_SIZE}) for name, how in spec.preprocessing.items()}
        return spec.with_settings(preprocessing=smaller, epochs=math.ceil(epochs))
    return spec.with_settings(epochs=math.ceil(OTHER_EPOCHS * epochs))


def _starting_network(spec: Student, start: Fitted[FineTuned]) -> ImageNetwork:
    if spec.trunk == start.spec.trunk:
        return ImageNetwork.restored(Fitted(spec, start.arrays))
    network, teacher = ImageNetwork(spec), ImageNetwork.restored(start)
    assert isinstance(network.backbone.network, SmallResNet)
    kept = network.backbone.network.start_from(teacher.backbone.network.state_dict())
    network.mix.load_state_dict(teacher.mix.state_dict())
    network.head.weight.data = teacher.head.weight.data[:, kept]
    return network


def fit(
    spec: Student, start: Fitted, frames: Frames, probabilities: np.ndarray, exclusive: bool, hardware: Hardware
) -> tuple[Fitted, np.ndarray]:
    """From the first fold of `start`, a network and the intercepts with which its logits give `probabilities`."""
    network, random = seeded(spec.seed, lambda: _starting_network(spec, start))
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
    return Fitted(spec, arrays), intercepts


def logits(fitted: Fitted[Student], subjects: Subjects, hardware: Hardware | None) -> np.ndarray:
    """Each subject's logits, and after them its features: those of the network, and the brightness of each patch."""
    spec, hardware = fitted.spec, hardware_for(fitted.spec, hardware)
    network = networks_of(fitted, hardware)[0]

    def forward(images: torch.Tensor) -> torch.Tensor:
        features = network.features(images := images / 255)
        # The network has learned to overlook whatever has no bearing on the tags, such as stripes across the sky.
        brightness = functional.adaptive_avg_pool2d(images.mean(dim=1), PATCHES).flatten(1)
        return torch.cat([network.head(features).float(), features.float(), brightness], dim=1)

    width = spec.tags + network.head.in_features + PATCHES**2
    return outputs_of(forward, width, spec, subjects, spec.size, hardware)
