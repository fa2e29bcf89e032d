"""Trained models on disk: a folder with a description and weights."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from talktag.files.arrays import Arrays, load_arrays, save_arrays
from talktag.files.digests import file_digest
from talktag.files.errors import InputError
from talktag.files.outputs import Writer, without_home
from talktag.files.versions import package_versions
from talktag.learners.base import Fitted
from talktag.models import description
from talktag.models.description import DESCRIPTION, WEIGHTS, LearnerEntry, ModelEntry, ModelInfo, PrefilterEntry
from talktag.models.familiarity import Familiarity, Spread
from talktag.models.fusion import Fusion
from talktag.models.model import Model, Prefilter
from talktag.settings.fields import Kind


@dataclass(frozen=True)
class ModelSet:
    targets: dict[str, list[str]]  # each tag, in column order, with the names it goes by
    rates: list[float]  # each tag's share of subjects, for those with no usable input
    models: list[Model]  # best first
    simulated: bool = False
    versions: dict[str, str] = field(default_factory=package_versions)
    fields: dict[str, float] = field(default_factory=dict)  # degrees a side, of those images that had one size

    @property
    def images(self) -> dict[str, Kind]:
        """The kind of each image that the models take."""
        return {name: spec.kind for model in self.models for name, spec in model.inputs.items() if spec.kind}

    @property
    def judges_familiarity(self) -> bool:
        return any(model.familiarity for model in self.models)


def save_models(trained: ModelSet, folder: Path) -> None:
    arrays: Arrays = {}
    written: dict[str, str] = {}

    def prefix_of(own: Arrays) -> str:
        # Models often share a learner, and a fine-tuned one is large.
        content = hashlib.sha256(b"".join(np.asarray(a, order="C").tobytes() for a in own.values()))
        prefix = written.setdefault(content.hexdigest(), f"learner{len(written)}:")
        arrays.update({prefix + name: array for name, array in own.items()})
        return prefix

    def entry(fitted: Fitted) -> LearnerEntry:
        return LearnerEntry.of(fitted.learner, prefix_of(fitted.arrays))

    def familiarity(known: Familiarity) -> description.FamiliarityEntry:
        spreads = {name: prefix_of(vars(spread)) for name, spread in known.spreads.items()}
        return description.FamiliarityEntry(spreads=spreads, least_peaks=known.least_peaks)

    models = [
        ModelEntry(
            **dict(model.info),
            learners=list(map(entry, model.learners)),
            fusion=description.FusionEntry(
                **{name: np.asarray(value).tolist() for name, value in vars(model.fusion).items()}
            ),
            thresholds=dict(zip(trained.targets, model.thresholds.tolist(), strict=True)),
            prefilter=PrefilterEntry(
                learner=entry(model.prefilter.fitted), typical=model.prefilter.typical, tags=model.prefilter.tags
            )
            if model.prefilter
            else None,
            familiarity=familiarity(model.familiarity) if model.familiarity else None,
        )
        for model in trained.models
    ]
    save_arrays(arrays, folder / WEIGHTS)
    described = description.Description(
        weights_sha256=file_digest(folder / WEIGHTS), **vars(trained) | {"models": models}
    )
    Writer().text(without_home(described.model_dump_json(indent=1)) + "\n", folder / DESCRIPTION)


def load_models(folder: Path) -> ModelSet:
    described = description.read_description(folder)
    if not (folder / WEIGHTS).is_file() or file_digest(folder / WEIGHTS) != described.weights_sha256:
        raise InputError(f"{folder / WEIGHTS}: is missing, damaged or another model's. Copy the whole folder again.")
    arrays, _ = load_arrays(folder / WEIGHTS)

    def under(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    def fitted(entry: LearnerEntry) -> Fitted:
        return Fitted(entry.restored(), under(entry.arrays))

    def familiarity(entry: description.FamiliarityEntry) -> Familiarity:
        return Familiarity({name: Spread(**under(prefix)) for name, prefix in entry.spreads.items()}, entry.least_peaks)

    def model(entry: ModelEntry) -> Model:
        fusion, shape = entry.fusion, (len(entry.fusion.cases), len(entry.learners), len(described.targets))
        return Model(
            ModelInfo(**{name: getattr(entry, name) for name in ModelInfo.model_fields}),
            list(map(fitted, entry.learners)),
            Fusion(
                np.array(fusion.cases, bool),
                np.reshape(fusion.weights, shape),
                np.array(fusion.intercepts),
                fusion.exclusive,
            ),
            np.array([entry.thresholds[tag] for tag in described.targets]),
            Prefilter(fitted(entry.prefilter.learner), entry.prefilter.typical, entry.prefilter.tags)
            if entry.prefilter
            else None,
            familiarity(entry.familiarity) if entry.familiarity else None,
        )

    models = list(map(model, described.models))
    return ModelSet(
        described.targets, described.rates, models, described.simulated, described.versions, described.fields
    )
