"""`talktag.train`: the method, for subjects that are given in Python."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from talktag.dataset.groups import group_subjects
from talktag.dataset.split import FEWEST, assign_splits
from talktag.errors import InputError, sample
from talktag.images.refs import ImageFile, ImageRef
from talktag.labels.matrix import Labels
from talktag.labels.pairs import require_yes_and_no
from talktag.learners.subjects import TRAIN, VALIDATION, Subjects, Targets
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.machine.progress import as_bars
from talktag.settings.fields import Kind, RecipeName
from talktag.settings.inputs import TEXT
from talktag.settings.sections import Predict, Split
from talktag.settings.training import RecipeSettings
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
from talktag.tagging.listing import sample_background
from talktag.tagging.tagger import Tagger
from talktag.training import method
from talktag.training.recipes import RECIPES, Available

FEWEST_SUBJECTS = 8
ONE_VALIDATES_IN = 7


def train(
    images: GivenImages = None,
    texts: GivenTexts = None,
    *,
    labels: GivenLabels,
    kind: Kind | Mapping[str, Kind] | None = None,
    tags: Iterable[object] | None = None,
    split: Iterable[str] | None = None,
    seed: int = 0,
    recipe: RecipeName = "tuned",
    encoders: Mapping[str, object] | None = None,
    single_network: bool | Literal["auto"] = "auto",
    simulated: bool = False,
    device: str = "auto",
    precision: str = "auto",
    cache: Path | str | None = None,
    **training: object,
) -> Tagger:
    """Train a tagger on images, texts or both.

    `images` is a list of paths, arrays or PIL images, or a mapping from names to such lists. `kind` is radio, sky or
    picture. `labels` has a tag or a list of tags per subject, with None for unknown; or is a DataFrame of subjects by
    tags, from 0 to 1, with NaN for unknown. `split` says train, validation or test for each subject. `encoders` and
    the other keywords, such as `epochs`, are the recipe's sections of a configuration.
    """
    if recipe not in get_args(RecipeName):
        raise InputError(f"recipe: {recipe!r} is not one of {sample(get_args(RecipeName))}.")
    given = {"seed": seed, "encoders": {recipe: encoders}, "training": {recipe: training}}
    settings, predict = RecipeSettings.parsed(given), Predict.parsed({"single_network": single_network})
    subjects = given_subjects(images, texts, None, kind if isinstance(kind, str) else "image")
    kinds = {name: _kind_of(name, subjects, kind) for name in subjects.images}
    for name in kind.keys() - kinds.keys() if isinstance(kind, Mapping) else ():
        raise InputError(f"kind: no images are called {name!r}. Give them as images={{{name!r}: ...}}.")
    common_index(images, texts, labels, split)
    known, names = given_labels(labels, len(subjects), tags)
    encoding = Encoding(choose_hardware(device, precision), Path(cache).expanduser() if cache else None)

    with as_bars():
        subjects = _usable(replace(subjects, labels=known), encoding)
        subjects = _with_roles(subjects, split, len(known), settings.seed, predict.background)
        subjects = _with_targets(
            subjects, names, as_lists=not isinstance(labels, pd.DataFrame), all_tags=tags is not None
        )
        chosen = RECIPES[recipe](settings, Available(texts is not None, kinds)).fetched(lru_cache(fetch))
        richest = max(map(chosen.info, chosen.models), key=lambda info: len(info.inputs))
        subjects = encoding.whole(richest, subjects)
        trained, _ = method.train(subjects, chosen, encoding.hardware, predict.single_network)
    if not any(model.learners for model in trained.models):
        warnings.warn(method.LEARNED_NOTHING, stacklevel=2)
    return Tagger(replace(trained, simulated=simulated), encoding.hardware, encoding.cache)


def _kind_of(name: str, subjects: Subjects, given: Any) -> Kind:
    if name == TEXT:
        raise InputError("images: the name `text` belongs to the comments; choose another.")
    if (kind := given.get(name) if isinstance(given, Mapping) else given) is None:
        first = next((each for each in subjects.images[name] if isinstance(each, ImageFile)), None)
        is_map = first and (isinstance(getattr(first, "held", None), np.ndarray) or ".fit" in first.path[-9:].lower())
        return "sky" if is_map else "picture"
    if kind not in get_args(Kind):
        raise InputError(f"kind: {kind!r} is not one of {sample(get_args(Kind))}.")
    return kind


def _usable(subjects: Subjects, encoding: Encoding) -> Subjects:
    """As in the workflow, a subject is learned from only if it has all of its images."""
    subjects = replace(subjects, images={name: encoding.checked(own) for name, own in subjects.images.items()})
    require_usable(each for own in subjects.images.values() for each in own)
    whole = np.all([np.ones(len(subjects), bool), *map(subjects.has, subjects.images)], axis=0)
    if lacking := np.count_nonzero(~whole & (labelled := subjects.labels.known.any(axis=1))):
        warnings.warn(f"{lacking} labelled subjects lack an image, and are left out.", stacklevel=3)
    return subjects.take(whole | ~labelled)


def _with_roles(subjects: Subjects, split: Iterable[str] | None, count: int, seed: int, background: int) -> Subjects:
    labelled = np.any(subjects.labels.known, axis=1)
    if labelled.sum() < FEWEST_SUBJECTS:
        raise InputError(f"labels: only {labelled.sum()} subjects have any, and it takes {FEWEST_SUBJECTS}.")
    own, untagged = subjects.take(labelled), subjects.take(~labelled)
    rows = pd.DataFrame({"subject_id": own.ids, "tags": None, "ra": np.nan, "dec": np.nan})
    own = replace(own, groups=group_subjects(rows, own.images))
    _refuse_repeats(own)
    if len(split := [TRAIN] * count if split is None else listed(split, "split")) != count:
        raise InputError(f"split: there are {len(split)} entries, for {count} subjects. Give one for each.")
    rows["split"] = [str(split[int(row)]).strip().lower() for row in own.ids]
    column, fewest = Split(by="column", column="split"), FEWEST | {"validation": 0, "test": 0}
    roles = assign_splits(rows, column, own.groups, fewest=fewest)[0]["split"].to_numpy(object, copy=True)
    if VALIDATION not in roles:
        training = np.flatnonzero(roles == TRAIN)
        roles[training[own.take(training).folds(ONE_VALIDATES_IN, seed) == 0]] = VALIDATION
    own = replace(own, roles=roles).without_test_labels()
    sampled = sample_background(
        [pd.DataFrame({"subject_id": untagged.ids, "labelled": False, "discussed": False})], background
    )
    return own.with_untagged(untagged.take(sampled.index.to_numpy()), np.zeros(len(sampled)))


def _refuse_repeats(own: Subjects) -> None:
    """So many copies pass for a placeholder and are not kept together, so held-out scores would rest on memory."""
    digests = [[each.digest for each in images if isinstance(each, ImageRef)] for images in own.images.values()]
    alike = pd.DataFrame([*digests, own.text_list(), list(map(bytes, own.labels.values))]).T.assign(group=own.groups)
    if digests and (most := alike.groupby(list(alike.columns[:-1]))["group"].nunique().max()) > 1:
        raise InputError(f"images: one is given {most} times with the same labels. Give it once, however rare its tag.")


def _with_targets(subjects: Subjects, names: list[str], as_lists: bool, all_tags: bool) -> Subjects:
    """Only now, when the test subjects' labels are gone."""
    seen = subjects.examples.labels.true
    kept = np.any(seen, axis=0) | all_tags | (not as_lists)
    tags, labels = list(compress(names, kept)), Labels(*(each[:, kept] for each in vars(subjects.labels).values()))
    # Subjects that were each given a tag say nothing of those that deserve none.
    positive_only = tags if as_lists and seen.any(axis=1).all() else []
    subjects = replace(subjects, labels=labels, targets=Targets({tag: [tag] for tag in tags}, [], positive_only))
    require_yes_and_no(subjects.examples.labels, tags, "labels")
    return subjects
