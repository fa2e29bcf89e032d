"""The JSON half of a model's folder. docs/models.md gives the format."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import JsonValue

from talktag.errors import InputError
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, Checkpoint, InputSpec, TextPreparation
from talktag.settings.records import Record
from talktag.settings.training import SPECS, FineTuned, LearnerSpec

FORMAT = 5
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"


class TagScores(Record):
    """On the subjects that were learned from, each scored by a fit that left it out."""

    known: int
    positives: int
    precision: float
    recall: float
    average_precision: float


class ModelInfo(Record):
    recipe: str
    name: str
    text: TextPreparation
    inputs: dict[str, InputSpec]
    calibrated: bool
    validation_score: float = 0.0  # macro average precision
    alternatives: list[list[int]] = []  # of each group of tags, a subject gets one at most
    scores: dict[str, TagScores] = {}


class LearnerEntry(Record):
    learner: str  # its kind
    inputs: list[str]
    settings: dict[str, JsonValue]
    arrays: str = ""  # the prefix of its arrays' names

    @classmethod
    def of(cls, spec: LearnerSpec, arrays: str = "") -> "LearnerEntry":
        settings = spec.model_dump(mode="json", exclude={"inputs"})
        return cls(learner=spec.kind, inputs=spec.inputs, settings=settings, arrays=arrays)

    def restored(self) -> LearnerSpec:
        if self.learner not in SPECS:
            raise InputError(f"The model needs the learner {self.learner!r}, which this version lacks. Upgrade it.")
        return SPECS[self.learner].model_validate({"inputs": self.inputs, **self.settings})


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
    least_islands: dict[str, float] = {}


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

    @property
    def images(self) -> dict[str, Kind]:
        """The kind of each image that the models take."""
        return {name: spec.kind for model in self.models for name, spec in model.inputs.items() if spec.kind}

    def checkpoints(self) -> list[Checkpoint | None]:
        """Of every encoder that tagging needs."""
        learners = [entry.restored() for model in self.models for entry in model.learners]
        frozen = [spec.checkpoint for model in self.models for spec in model.inputs.values()]
        return frozen + [each.checkpoint for each in learners if isinstance(each, FineTuned)]


def model_files(folder: Path | str) -> list[str]:
    """Those that tagging needs."""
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
        if given["format"] in (2, 3, 4):  # they lack only what has a default
            given["format"] = 5
        if given["format"] != FORMAT:
            raise InputError(
                f"{folder}: is a model of format {given['format']}, and this talktag writes {FORMAT}. Upgrade talktag."
            )
        return Description.model_validate(given)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: has no readable {DESCRIPTION}. Name a trained model's folder.") from error


def image_names(model_kinds: Mapping[str, str], kinds: Mapping[str, str]) -> dict[str, str]:
    """What the model calls each of the data set's images: the one of that name, or the only one of that kind."""
    names = {}
    for name, kind in kinds.items():
        same_kind = [theirs for theirs, their_kind in model_kinds.items() if their_kind == kind]
        if name in same_kind:
            names[name] = name
        elif len(same_kind) == list(kinds.values()).count(kind) == 1:
            names[name] = same_kind[0]
    return names


def check_inputs(model: Description, kinds: Mapping[str, str], has_text: bool) -> None:
    """Refuse a model that was trained elsewhere, and does not suit this data set."""

    def described(images: Mapping[str, str], matched: Collection[str]) -> list[str]:
        return [f"a {kind} image named {name!r}" for name, kind in images.items() if name not in matched]

    names, takes_text = image_names(model.images, kinds), any(TEXT in each.inputs for each in model.models)
    wanted, unused = described(model.images, names.values()), described(kinds, names)
    if wanted and unused:
        raise InputError(
            f"model: it takes {' and '.join(wanted)}, and the data set has {' and '.join(unused)}. "
            "Give the image the model's name and kind, or remove it."
        )
    if not (names or (has_text and takes_text)):
        wanted += ["a forum"] * takes_text
        raise InputError(f"model: it takes {' or '.join(wanted)}, and the data set has no such input.")
