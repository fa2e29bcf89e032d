"""Trained models on disk: a folder with a description, weights and a card."""

import hashlib
import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from talktag.errors import InputError
from talktag.files.arrays import Arrays, load_arrays, save_arrays
from talktag.files.outputs import Writer, without_home
from talktag.learners.kinds import Fitted
from talktag.machine.digests import file_digest
from talktag.model import description
from talktag.model.card import card_of, is_as_written
from talktag.model.description import CARD, DESCRIPTION, WEIGHTS, LearnerEntry, ModelEntry, ModelInfo, PrefilterEntry
from talktag.model.familiarity import Familiarity, Spread
from talktag.model.model import Fusion, Model, ModelSet, Prefilter


def save_models(trained: ModelSet, folder: Path) -> None:
    arrays: Arrays = {}
    edited_for = _card_edited_for(folder)
    written: dict[str, str] = {}

    def prefix_of(own: Arrays) -> str:
        # Models often share a learner, and a fine-tuned one is large.
        content = hashlib.sha256(b"".join(np.asarray(a, order="C").tobytes() for a in own.values()))
        prefix = written.setdefault(content.hexdigest(), f"learner{len(written)}:")
        arrays.update({prefix + name: array for name, array in own.items()})
        return prefix

    def entry(fitted: Fitted) -> LearnerEntry:
        return LearnerEntry.of(fitted.spec, prefix_of(fitted.arrays))

    def familiarity(known: Familiarity) -> description.FamiliarityEntry:
        spreads = {name: prefix_of(vars(spread)) for name, spread in known.spreads.items()}
        return description.FamiliarityEntry(**vars(known) | {"spreads": spreads})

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
    if edited_for != described.weights_sha256:
        if edited_for is not None:
            kept = (folder / CARD).rename(folder / f"README.{datetime.now():%Y%m%d-%H%M%S-%f}.md")
            warnings.warn(f"{folder / CARD} was not this model's card, and is now {kept.name}.", stacklevel=3)
        Writer().text(card_of(described), folder / CARD)


def _card_edited_for(folder: Path) -> str | None:
    """A card that somebody has added to is their work. Returns the checksum of the weights that it describes."""
    if not (folder / CARD).exists() or is_as_written(folder):
        return None
    with suppress(InputError):
        return description.read_description(folder).weights_sha256
    return ""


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
        spreads = {name: Spread(**under(prefix)) for name, prefix in entry.spreads.items()}
        return Familiarity(spreads, entry.least_peaks, entry.least_islands)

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
