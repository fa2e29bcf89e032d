"""Trained models on disk: a folder with model.json and weights.safetensors. docs/prediction.md gives the format."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from talktag.errors import InputError
from talktag.files.outputs import Writer, without_home
from talktag.models.description import DESCRIPTION, FORMAT, WEIGHTS, read_description
from talktag.models.fusion import Fusion
from talktag.models.member import Member, save_arrays
from talktag.models.model import Gate, Model
from talktag.versions import package_versions

_PLAIN_FIELDS = ("recipe", "name", "text", "inputs", "calibrated", "validation_score")


@dataclass(frozen=True)
class ModelSet:
    targets: dict[str, list[str]]  # each tag, in column order, with the names it goes by
    rates: list[float]  # each tag's share of subjects, for those with no usable input
    models: list[Model]  # best first
    simulated: bool = False
    versions: dict[str, str] = field(default_factory=package_versions)

    @property
    def images(self) -> dict[str, str]:
        """The kind of each image that the models take."""
        return {name: spec["kind"] for model in self.models for name, spec in model.inputs.items() if "kind" in spec}


def save_models(trained: ModelSet, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    written: dict[str, str] = {}

    def describe(member: Member) -> dict[str, Any]:
        # Models often share a member, and a fine-tuned one is large.
        content = hashlib.sha256(b"".join(np.asarray(a, order="C").tobytes() for a in member.arrays.values()))
        prefix = written.setdefault(content.hexdigest(), f"member{len(written)}:")
        arrays.update({prefix + name: array for name, array in member.arrays.items()})
        return member.description() | {"arrays": prefix}

    models = [
        {name: getattr(model, name) for name in _PLAIN_FIELDS}
        | {
            "members": [describe(member) for member in model.members],
            "fusion": {name: np.asarray(value).tolist() for name, value in vars(model.fusion).items()},
            "thresholds": dict(zip(trained.targets, model.thresholds.tolist(), strict=True)),
            "gate": model.gate and {"member": describe(model.gate.member), "typical": model.gate.typical},
        }
        for model in trained.models
    ]
    save_arrays(arrays, folder / WEIGHTS)
    description = {"format": FORMAT, "weights_sha256": _digest(folder / WEIGHTS)} | vars(trained) | {"models": models}
    Writer().text(without_home(json.dumps(description, indent=1)) + "\n", folder / DESCRIPTION)


def load_models(folder: Path) -> ModelSet:
    description = read_description(folder)
    if not (folder / WEIGHTS).is_file() or _digest(folder / WEIGHTS) != description["weights_sha256"]:
        raise InputError(f"{folder / WEIGHTS}: is missing, damaged or another model's. Copy the whole folder again.")
    arrays = safetensors.numpy.load_file(folder / WEIGHTS)
    tags = list(description["targets"])

    def member(entry: dict[str, Any]) -> Member:
        own = {name.removeprefix(entry["arrays"]): a for name, a in arrays.items() if name.startswith(entry["arrays"])}
        return Member(entry["learner"], entry["inputs"], entry["settings"], own)

    def model(entry: dict[str, Any]) -> Model:
        fusion, gate = entry["fusion"], entry["gate"]
        shape = (len(fusion["cases"]), len(entry["members"]), len(tags))
        return Model(
            **{name: entry[name] for name in _PLAIN_FIELDS},
            members=[member(each) for each in entry["members"]],
            fusion=Fusion(
                np.array(fusion["cases"], bool),
                np.reshape(fusion["weights"], shape),
                np.array(fusion["intercepts"]),
                fusion["exclusive"],
            ),
            thresholds=np.array([entry["thresholds"][tag] for tag in tags]),
            gate=gate and Gate(member(gate["member"]), gate["typical"]),
        )

    plain = {name: description[name] for name in ("targets", "rates", "simulated", "versions")}
    return ModelSet(models=[model(entry) for entry in description["models"]], **plain)


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
