"""The targets that `top` chooses: on training subjects alone, and once, as a newer export has other tags."""

from collections.abc import Callable

import pandas as pd

from talktag.dataset.lock import HeldSplit, HeldTargets, Lock
from talktag.dataset.split import TEST, expected_places
from talktag.errors import InputError
from talktag.files.ids import among
from talktag.labels.targets import CleanedTags
from talktag.settings.sections import Split, Tags, Target

Clean = Callable[..., CleanedTags]  # `clean_tags`, lacking only `targets` and `unseen`


def with_top_targets(clean: Clean, tagged: pd.DataFrame, settings: Tags, split: Split, lock: Lock) -> CleanedTags:
    """`tagged` are the catalogue's subjects that have any tag."""
    locked = lock.read()
    held = locked.targets
    if not held or held.settings != settings.choosing() or held.split not in (None, split):
        cleaned = _chosen(clean, tagged, split, locked.split)
        if len(cleaned.targets) < 2:  # too few to train on, and so nothing to keep
            return cleaned
        held = HeldTargets(settings=settings.choosing(), names=[each.name for each in cleaned.targets], split=split)
        with lock.exclusively():
            lock.hold(targets=held)
    # Even the first time, since a named tag keeps its spelling, and every run has to agree.
    try:
        return clean([Target(name=name) for name in held.names])
    except InputError as error:
        raise InputError(
            f"{error} These targets are held in {lock.path}; delete `targets` there to choose again."
        ) from error


def _chosen(clean: Clean, tagged: pd.DataFrame, split: Split, held: HeldSplit | None) -> CleanedTags:
    """The split is cut among the subjects that have a target, so each choice is checked against the split it gives."""
    unseen = set(tagged["key"][expected_places(tagged, split, held) > 0])
    while True:
        cleaned = clean([], unseen=unseen)
        labels = cleaned.subject_tags
        labelled = tagged[among(tagged["key"], labels["key"][labels["target"] != ""])]
        tested = set(labelled["key"][expected_places(labelled, split, held) == TEST])
        if tested <= unseen:
            return cleaned
        unseen |= tested
