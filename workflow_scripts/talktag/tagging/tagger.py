"""Tagging new subjects with a trained model."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.errors import InputError, sample
from talktag.evaluation.bootstrap import evaluate
from talktag.files.outputs import Writer
from talktag.images.refs import ImageRef, Images, Located, Problem
from talktag.labels.matrix import Labels
from talktag.labels.pairs import with_labels
from talktag.learners.subjects import TEST, Subjects
from talktag.machine.batches import can_fork, in_processes
from talktag.machine.checkpoints import hub_folder
from talktag.machine.hardware import Hardware, choose_hardware
from talktag.model.description import DESCRIPTION, WEIGHTS, image_names
from talktag.model.folder import load_models, save_models
from talktag.model.model import Model, ModelSet
from talktag.model.predictions import NO_MODEL, Predictions
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT
from talktag.tagging.encoding import Encoding
from talktag.tagging.given import (
    GivenImages,
    GivenLabels,
    GivenTexts,
    common_index,
    given_labels,
    given_subjects,
    listed,
    require_usable,
)

FEWEST_FOR_PROCESSES, SUBJECTS_PER_TASK = 256, 64


class Tagger:
    """A trained model, ready to tag. `talktag.train` makes one, and `Tagger.load` opens one.

    `images` is a list of paths, arrays or PIL images, or a mapping from the model's image names to such lists. `texts`
    has a string per subject. None marks a gap in either.
    """

    def __init__(self, trained: ModelSet, hardware: Hardware, cache: Path | None = None) -> None:
        # A network of format 1 or 2 has learned its first layer's rounding, so it runs as it was trained.
        if any(not getattr(each.spec, "exact_input", True) for model in trained.models for each in model.learners):
            hardware = hardware.quickest()
        self.trained, self.hardware, self.encoding = trained, hardware, Encoding(hardware, cache)
        self.tags, self.images = list(trained.targets), trained.images

    def __repr__(self) -> str:
        inputs = dict.fromkeys(name for model in self.trained.models for name in model.inputs)
        return f"<Tagger of {', '.join(self.tags)}, from {' and '.join(inputs)}>"

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto", precision: str = "auto") -> "Tagger":
        """From a folder, or by a name on the Hugging Face hub, such as `someone/bent-tails`."""
        path = Path(folder).expanduser()
        # A slip in a local path must not fetch a stranger's model.
        if isinstance(folder, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", folder) and not path.parent.exists():
            path = hub_folder(folder, [DESCRIPTION, WEIGHTS])
        return cls(load_models(path), choose_hardware(device, precision))

    def save(self, folder: Path | str) -> None:
        """With its model card, README.md. A model that is there already is replaced."""
        try:
            save_models(self.trained, Path(folder).expanduser())
        except OSError as error:
            raise InputError(f"{folder}: cannot be written as a model's folder ({error.strerror}).") from error

    def probabilities(
        self, images: GivenImages = None, texts: GivenTexts = None, subject_ids: Iterable[object] | None = None
    ) -> pd.DataFrame:
        """A row per subject, and a column per tag. The rows are named by `subject_ids`, or as a given Series' are."""
        common_index(images, texts, subject_ids)
        ids = None if subject_ids is None else pd.Index(listed(subject_ids, "subject_ids"))
        found = self._answers(images, texts, ids)
        return pd.DataFrame(found.probabilities, common_index(images, texts) if ids is None else ids, self.tags)

    def predict(
        self, images: GivenImages = None, texts: GivenTexts = None, subject_ids: Iterable[object] | None = None
    ) -> pd.DataFrame:
        """A row per subject and tag, with `probability`, `predicted` and whether the subject is `familiar`."""
        subject_ids = common_index(images, texts) if subject_ids is None else subject_ids
        table = self._answers(images, texts, subject_ids).long_form(self.tags).drop(columns="out_of_fold")
        return Writer(self.trained.simulated).marked(table)

    def evaluate(self, images: GivenImages = None, texts: GivenTexts = None, *, labels: GivenLabels) -> pd.DataFrame:
        """A row per tag, with precision, recall, F1 and average precision, and their 95% intervals."""
        common_index(images, texts, labels)
        found = self._answers(images, texts, None)
        known, _ = given_labels(labels, len(found.ids), self.tags)
        has_input = found.models[:, 0] != NO_MODEL[0]
        if lacking := np.count_nonzero(~has_input & known.known.any(axis=1)):
            warnings.warn(f"{lacking} labelled subjects have no image or text, and are left out.", stacklevel=2)
        if not (known := Labels(*(each * has_input[:, None] for each in (known.values, known.weights)))).known.any():
            raise InputError("labels: none is known.")
        subjects = pd.DataFrame({"subject_id": found.ids, "split": TEST, "group": found.ids})
        scores = {("catalogue", "tagger"): found.long_form(self.tags)}
        results = evaluate(with_labels(subjects, known), self.tags, scores, seed=0)
        return Writer(self.trained.simulated).marked(results.per_tag)

    def _answers(self, images: GivenImages, texts: GivenTexts, subject_ids: Iterable[object] | None) -> Predictions:
        common_index(images, texts, subject_ids)
        subjects = given_subjects(images, texts, subject_ids, next(iter(self.images)) if len(self.images) == 1 else "")
        if subjects.images.keys() - self.images.keys():
            raise InputError(f"images: give them by this model's names for them: {sample(self.images) or 'none'}.")
        if not (subjects.images or any(TEXT in model.inputs for model in self.trained.models)):
            raise InputError("texts: this model reads only images.")
        found, unusable = self.tag(replace(subjects, images=self.at_own_fields(subjects.images, self.images)))
        require_usable(each for own in unusable for each in own.values())
        return found

    def subjects(self, rows: pd.DataFrame, images: Images, kinds: Mapping[str, Kind]) -> Subjects:
        """From a catalogue's rows of `subject_id` and `text`."""
        ids, texts = (rows[name].to_numpy(object) for name in ("subject_id", "text"))
        return Subjects(ids, texts, images=self.at_own_fields(images, kinds))

    def at_own_fields(self, images: Images, kinds: Mapping[str, Kind]) -> Images:
        """Those images that the model takes, under its names for them."""

        def framed(image: Located, field: float | None) -> Located:
            return image.at_field(field) if field and isinstance(image, ImageRef) else image

        names = {own: theirs for own, theirs in image_names(self.images, kinds).items() if own in images}
        return {new: [framed(each, self.trained.fields.get(new)) for each in images[old]] for old, new in names.items()}

    def tag(self, subjects: Subjects) -> tuple[Predictions, list[dict[str, Problem]]]:
        """Each subject goes to the best model that its inputs allow. With none, it gets the base rates.

        Also returns each subject's images that proved unusable.
        """
        shared = self._worth_forking(subjects)
        found, unusable = self._tag_in_processes(subjects, shared) if len(shared) else self._tag(subjects)
        several = len(subjects.images) > 1
        for row, own in enumerate(unusable):
            reasons = "; ".join(f"{name}: " * several + each.reason for name, each in own.items())
            found.problems[row] = reasons.encode(errors="replace").decode()
        return found, unusable

    def hardware_for(self, model: Model) -> Hardware:
        """A card would only keep the cores from reading a small network's images in processes."""
        on_cores = model.is_small and self.hardware.kind != "cpu"
        return choose_hardware("cpu", "auto", self.hardware.threads) if on_cores else self.hardware

    def _worth_forking(self, subjects: Subjects) -> np.ndarray:
        """The rows that can reach only a single network. Beside that, most of the time goes on reading images."""
        by_images = [model for model in self.trained.models if TEXT not in model.inputs]
        rows = np.flatnonzero(~subjects.has(TEXT) | (len(by_images) == len(self.trained.models)))
        quick = by_images and all(model.is_distilled and can_fork(self.hardware_for(model)) for model in by_images)
        if not quick or len(rows) < FEWEST_FOR_PROCESSES:
            return rows[:0]
        files = {each.path: each for own in subjects.images.values() for each in own if isinstance(each, ImageRef)}
        return rows[:0] if any(each.shares_unpacking() for each in files.values()) else rows

    def _tag_in_processes(self, subjects: Subjects, shared: np.ndarray) -> tuple[Predictions, list[dict[str, Problem]]]:
        # The first of them stays here and loads the network, which the processes then share.
        _, *pieces = np.split(shared, range(1, len(shared), SUBJECTS_PER_TASK))
        here = np.setdiff1d(np.arange(len(subjects)), shared[1:])
        parts = [self._tag(subjects.take(here))]
        parts += in_processes(lambda rows: self._tag(subjects.take(rows)), pieces, self.hardware.threads)
        order, unusable = np.argsort(np.concatenate([here, *pieces])), [*chain(*(own for _, own in parts))]
        return Predictions.joined([own for own, _ in parts]).take(order), [unusable[row] for row in order]

    def _tag(self, subjects: Subjects) -> tuple[Predictions, list[dict[str, Problem]]]:
        found, unusable = Predictions.of(subjects.ids, self.trained.rates, familiar=False), []
        decoding = {name: how for model in self.trained.models for name, how in model.decoding.items()}
        for places, decoded in self.encoding.decoded(subjects, decoding):
            waiting = np.arange(len(decoded))
            unusable += [
                {name: each for name, own in decoded.images.items() if isinstance(each := own[row], Problem)}
                for row in range(len(decoded))
            ]
            for complete, model in product((True, False), self.trained.models):
                prepared = self.encoding.prepared(model.info, decoded.take(waiting))
                fits = model.accepts(prepared) if complete else prepared.has_any(model.inputs)
                rows, waiting = places[waiting[fits]], waiting[~fits]
                if len(rows):
                    encoded = self.encoding.encoded(model.info, prepared.take(fits), model.vector_inputs())
                    found.put(rows, model.predict(encoded, self.hardware_for(model)))
        return found, unusable
