"""One image network that has learned to answer as a whole model does."""

from typing import TYPE_CHECKING

import numpy as np

from talktag.learners.base import Fitted
from talktag.learners.examples import Inputs
from talktag.learners.fine_tuned import FineTuned

if TYPE_CHECKING:
    from talktag.encoders.hardware import Hardware


class Distilled(FineTuned):
    def logits(self, fitted: Fitted, inputs: Inputs, hardware: "Hardware | None") -> np.ndarray:
        return self.logits_and_features(fitted, inputs, hardware)[0]

    def logits_and_features(
        self, fitted: Fitted, inputs: Inputs, hardware: "Hardware | None"
    ) -> tuple[np.ndarray, np.ndarray]:
        from talktag.learners.distilling import outputs

        found = outputs(self, fitted, inputs, hardware)
        return found[:, : self.tags], found[:, self.tags :]
