"""The JSON half of a model's folder. docs/models.md gives the format."""

import json
from pathlib import Path

from pydantic import JsonValue

from talktag.files.errors import InputError
from talktag.learners.base import Learner, PixelLearner, learner_type
from talktag.settings.inputs import Checkpoint, InputSpec, TextPreparation
from talktag.settings.records import Record

FORMAT = 4
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


class ModelInfo(Record):
    recipe: str
    name: str
    text: TextPreparation
    inputs: dict[str, InputSpec]
    calibrated: bool
    validation_score: float = 0.0  # macro average precision


class LearnerEntry(Record):
    learner: str
    inputs: list[str]
    settings: dict[str, JsonValue]
    arrays: str = ""  # the prefix of its arrays' names

    @classmethod
    def of(cls, learner: Learner, arrays: str = "") -> "LearnerEntry":
        settings = learner.model_dump(mode="json", exclude={"inputs"})
        return cls(learner=learner.name, inputs=learner.inputs, settings=settings, arrays=arrays)

    def restored(self) -> Learner:
        return learner_type(self.learner).model_validate({"inputs": self.inputs, **self.settings})


class FusionEntry(Record):
    cases: list[list[bool]]
    weights: list[list[list[float]]]
    intercepts: list[list[float]]
    exclusive: bool


class PrefilterEntry(Record):
    learner: LearnerEntry
    typical: float
    tags: list[bool]


class FamiliarityEntry(Record):
    spreads: dict[str, str]  # the prefix of each one's arrays
    least_peaks: dict[str, float]


class ModelEntry(ModelInfo):
    learners: list[LearnerEntry]
    fusion: FusionEntry
    thresholds: dict[str, float]
    prefilter: PrefilterEntry | None
    familiarity: FamiliarityEntry | None = None


class Description(Record):
    format: int = FORMAT
    weights_sha256: str
    targets: dict[str, list[str]]
    rates: list[float]
    models: list[ModelEntry]
    simulated: bool
    versions: dict[str, str]
    fields: dict[str, float] = {}

    def checkpoints(self) -> list[Checkpoint | None]:
        """Of every encoder that tagging needs."""
        learners = [entry.restored() for model in self.models for entry in model.learners]
        frozen = [spec.checkpoint for model in self.models for spec in model.inputs.values()]
        return frozen + [each.checkpoint for each in learners if isinstance(each, PixelLearner)]


def model_files(folder: Path | str) -> list[str]:
    return [f"{folder}/{name}" for name in (DESCRIPTION, WEIGHTS)]


def _from_format_1(given: dict) -> dict:
    """Format 1 has other names for some keys, and its models learned from images that were not repaired."""
    for model in given["models"]:
        model["learners"], model["prefilter"] = model.pop("members"), model.pop("gate")
        learners = list(model["learners"])
        if prefilter := model["prefilter"]:
            prefilter["learner"], prefilter["tags"] = prefilter.pop("member"), [True] * len(given["targets"])
            learners.append(prefilter["learner"])
        for spec in model["inputs"].values():
            view = spec.pop("view", None)
            spec["preprocessing"] = None if view is None else view | {"repair": False}
        for settings in (each["settings"] for each in learners if "views" in each["settings"]):
            settings["preprocessing"] = {name: view | {"repair": False} for name, view in settings.pop("views").items()}
    return given | {"format": 2}


def read_description(folder: Path) -> Description:
    try:
        given = json.loads((folder / DESCRIPTION).read_bytes())
        if given["format"] == 1:
            given = _from_format_1(given)
        if given["format"] in (2, 3):  # they lack only what has a default
            given["format"] = 4
        if given["format"] != FORMAT:
            raise InputError(
                f"{folder}: is a model of format {given['format']}, and this talktag writes {FORMAT}. Upgrade talktag."
            )
        return Description.model_validate(given)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: has no readable {DESCRIPTION}. Name a trained model's folder.") from error
