"""Image networks that are fine-tuned on the pixels: one per fold."""

from typing import TYPE_CHECKING, Self

import numpy as np

from talktag.learners.base import Fitted, PixelLearner
from talktag.learners.examples import Examples, Inputs
from talktag.settings.fields import Kind

if TYPE_CHECKING:
    from talktag.encoders.hardware import Hardware


class FineTuned(PixelLearner):
    kinds: dict[str, Kind]
    epochs: int
    learning_rate: float
    seed: int
    first_turn: int = 0  # how the first fold sees an image of the sky; the others follow on
    tags: int = 0
    exact_input: bool = False  # whether the first layer keeps to float32, as it does from format 3 on

    @property
    def turns(self) -> bool:
        """Whether its images mean the same when turned or mirrored."""
        return "picture" not in self.kinds.values()

    def framed(self, examples: Examples) -> Self:
        from talktag.learners.fine_tuning import choose_framing

        preprocessing = choose_framing(self, examples)
        return self.with_settings(preprocessing=preprocessing, tags=examples.labels.tags, exact_input=True)

    def fit_fold(self, examples: Examples, fold: int, hardware: "Hardware") -> Fitted:
        from talktag.learners.fine_tuning import fine_tune

        return fine_tune(self, examples, fold, hardware)

    def logits(self, fitted: Fitted, inputs: Inputs, hardware: "Hardware | None") -> np.ndarray:
        from talktag.learners.image_network import ensemble_logits

        return ensemble_logits(self, fitted, inputs, hardware)
