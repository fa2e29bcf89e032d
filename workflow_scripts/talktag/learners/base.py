"""What a learner is. Each lives in the module of its name, and loads heavy libraries only once it runs."""

import importlib
from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from talktag.files.arrays import Arrays
from talktag.files.errors import InputError
from talktag.learners.examples import Examples, Inputs
from talktag.settings.inputs import Checkpoint, Preprocessing
from talktag.settings.records import Record

if TYPE_CHECKING:
    from talktag.encoders.hardware import Hardware


class Learner(Record):
    """Its fields are its settings. Fitting may fill in further ones, and a saved model keeps them all."""

    reads: ClassVar[Literal["vectors", "texts", "pixels"]]

    inputs: list[str]  # `text`, or the names of images

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @abstractmethod
    def fit(self, examples: Examples) -> "Fitted": ...

    @abstractmethod
    def logits(self, fitted: "Fitted", inputs: Inputs, hardware: "Hardware | None") -> np.ndarray:
        """Subjects by tags. A row of NaN means that it abstains."""

    def with_settings(self, **found: object) -> Self:
        return self.model_copy(update=found)


class PixelLearner(Learner):
    """Trains a pretrained network. One job frames the images; each fold is then a job, which may have a GPU."""

    reads = "pixels"

    folds: int
    checkpoint: Checkpoint | None = None
    preprocessing: dict[str, Preprocessing] = {}  # by image, from `framed`

    @property
    def size(self) -> int:
        size = self.preprocessing[self.inputs[0]].size
        assert size, "it is not framed yet"
        return size

    @abstractmethod
    def framed(self, examples: Examples) -> Self:
        """With the preprocessing that suits these examples."""

    @abstractmethod
    def fit_fold(self, examples: Examples, fold: int, hardware: "Hardware") -> "Fitted":
        """It is `framed`, and the examples have their frames."""

    def fit(self, examples: Examples) -> "Fitted":
        from talktag.encoders.hardware import choose_hardware
        from talktag.learners.frames import framed_anew

        learner, hardware = self.framed(examples), choose_hardware()
        examples = replace(examples, inputs=framed_anew(learner, [examples.inputs], hardware.threads)[0])
        return merge_folds([learner.fit_fold(examples, fold, hardware) for fold in range(self.folds)])


@dataclass(frozen=True, eq=False)
class Fitted:
    learner: Learner
    arrays: Arrays
    # Logits for the rows that it was given, each from a fit that left it out, if the learner has folds.
    held_out: np.ndarray | None = None

    def logits(self, inputs: Inputs, hardware: "Hardware | None" = None) -> np.ndarray:
        return self.learner.logits(self, inputs, hardware)


def merge_folds(folds: list[Fitted]) -> Fitted:
    """Each subject's logits are the mean of the folds that scored it."""
    arrays = {name: array for fold in folds for name, array in fold.arrays.items()}
    held_out = np.ma.masked_invalid([fold.held_out for fold in folds]).mean(axis=0).filled(np.nan)
    return Fitted(folds[0].learner, arrays, held_out)


def learner_modules() -> list[str]:
    return [f"talktag.learners.{module.name}" for module in iter_modules([str(Path(__file__).parent)])]


def learner_type(name: str) -> type[Learner]:
    if (module := f"talktag.learners.{name}") in learner_modules():
        for found in vars(importlib.import_module(module)).values():
            if isinstance(found, type) and issubclass(found, Learner) and found.__module__ == module:
                return found
    raise InputError(f"The model needs the learner {name!r}, which this version lacks. Upgrade talktag.")
