"""A member: one learner fitted to some of a data set's inputs. Models are made of members.

A learner is a module of this package with `fit(examples, inputs, settings) -> Fit` and
`score(member, inputs, hardware) -> logits`. A row of NaN logits means that the member abstains.
"""

import importlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from talktag.errors import InputError
from talktag.files.atomic import atomic
from talktag.models.description import LEARNERS
from talktag.models.examples import Inputs

if TYPE_CHECKING:
    from talktag.embeddings.hardware import Hardware


def learner(name: str) -> ModuleType:
    if name not in LEARNERS:
        raise InputError(f"The model needs the learner {name!r}, which this version lacks. Upgrade talktag.")
    return importlib.import_module(f"talktag.models.{name}")


@dataclass(frozen=True)
class Member:
    learner: str
    inputs: list[str]
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]
    loaded: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)  # a learner's own cache

    @property
    def reads_vectors(self) -> bool:
        return self.learner in ("network", "chains", "linear")

    def score(self, inputs: Inputs, hardware: "Hardware | None" = None) -> np.ndarray:
        return learner(self.learner).score(self, inputs, hardware)

    def description(self) -> dict[str, Any]:
        return {"learner": self.learner, "inputs": self.inputs, "settings": self.settings}


@dataclass(frozen=True)
class Fit:
    member: Member
    # For a cross-validated learner: each example's logits from a fit that left it out.
    held_out: np.ndarray | None = None


def save_arrays(arrays: dict[str, np.ndarray], path: Path | str, notes: Any = None) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as stream:
        stream.write(safetensors.numpy.save(contiguous, {"notes": json.dumps(notes)}))


def save_scored(member: Member, logits: list[np.ndarray], path: Path | str) -> None:
    """A member with its logits for the examples, held out where the learner can, and for the test subjects."""
    save_arrays(member.arrays | {"/logits": np.vstack(logits)}, path, member.description())


def load_scored(path: Path | str) -> tuple[Member, np.ndarray]:
    with safetensors.safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        description = json.loads(file.metadata()["notes"])
    logits = arrays.pop("/logits")
    return Member(**description, arrays=arrays), logits
