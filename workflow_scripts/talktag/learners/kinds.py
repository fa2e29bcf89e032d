"""Which module holds each kind of learner, and what a learner is once it is fitted.

Such a module has `fit(spec, examples)` and `logits(fitted, subjects, hardware)`, whose rows are NaN where it abstains.
It is loaded by name, so a job depends only on the code of its own learner.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from talktag.settings.training import LearnerSpec

if TYPE_CHECKING:
    import pandas as pd

    from talktag.learners.subjects import Subjects
    from talktag.machine.hardware import Hardware

MODULES = {
    "network": "talktag.learners.perceptron",
    "chains": "talktag.learners.chains",
    "linear": "talktag.learners.linear",
    "words": "talktag.learners.words",
    "keywords": "talktag.learners.keywords",
    "fine_tuned": "talktag.learners.fine_tuning",
    "distilled": "talktag.learners.student",
}
Spec = TypeVar("Spec", bound=LearnerSpec, covariant=True)


def code_of(spec: LearnerSpec) -> ModuleType:
    return import_module(MODULES[spec.kind])


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Spec]):
    spec: Spec
    arrays: dict[str, np.ndarray]
    # By subject id, logits from fits that left each subject out, if the learner has folds.
    held_out: "pd.DataFrame | None" = None

    def logits(self, subjects: "Subjects", hardware: "Hardware | None" = None) -> np.ndarray:
        return code_of(self.spec).logits(self, subjects, hardware)

    def held_out_for(self, subjects: "Subjects") -> np.ndarray:
        assert self.held_out is not None
        return self.held_out.loc[subjects.ids].to_numpy()
