"""The chronological split into training, validation and test subjects."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from talktag.dataset.lock import HeldSplit
from talktag.errors import InputError
from talktag.files.ids import all_digits
from talktag.settings.sections import Split

SPLITS = ("train", "validation", "test")
TEST = SPLITS.index("test")
COLUMN_VALUES = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "test": 2, "testing": 2}
FEWEST = {"train": 5, "validation": 1, "test": 1}


def assign_splits(
    subjects: pd.DataFrame,
    settings: Split,
    groups: np.ndarray | None = None,
    held: HeldSplit | None = None,
    fewest: Mapping[str, int] = FEWEST,
    only_verdicts: bool = False,
) -> tuple[pd.DataFrame, HeldSplit]:
    """Give the oldest subjects to training and the newest to the test split; also return what to hold from now on.

    Subjects that show one source form a `group`, which goes to the latest split of any of them. So no test
    source is seen in training, and under the same settings a test subject never leaves the test split.
    """
    held = _still_held(settings, held)
    was_test = _were_tested(subjects, held)
    is_dealt = only_verdicts and settings.by == "id" and not (settings.test_from or settings.validation_from)
    groups = np.arange(len(subjects)) if groups is None else groups
    places, cuts = (_dealt(subjects, settings, was_test, groups), {}) if is_dealt else _places(subjects, held)
    latest = pd.Series(np.where(was_test, TEST, places)).groupby(groups).transform("max").to_numpy()
    dataset = subjects[["subject_id", "tags"]].assign(
        split=np.array(SPLITS)[latest], group=groups, moved=latest > places
    )
    sizes = {split: int((dataset["split"] == split).sum()) for split in SPLITS}
    if any(sizes[split] < fewest[split] for split in SPLITS):
        raise InputError(
            f"split: too few subjects. The {len(subjects)} with a target tag give {sizes}, and at least {fewest} are"
            " needed. Add targets or data, or move the cuts, which lock.yaml may be holding; subjects that show one"
            " source stay together."
        )
    # A split by column is the user's own to change.
    joined = [] if settings.by == "column" else subjects["subject_id"][(latest == TEST) & ~was_test].tolist()
    held = held.model_copy(update={"cuts": cuts, "test": held.test + joined})
    return dataset[["subject_id", "split", "tags", "group", "moved"]].reset_index(drop=True), held


def before_the_test_split(others: pd.DataFrame, subjects: pd.DataFrame, held: HeldSplit) -> np.ndarray:
    """Which subjects outside the data set can be learned from. One that cannot be placed in time is not."""
    if not held.cuts:
        return ~_were_tested(others, held)
    if held.settings.by == "first_comment":
        earlier = others["first_comment"] < pd.to_datetime(held.cuts["test_from"], format="ISO8601", utc=True)
    else:
        position = _by_id(subjects)[1]
        cut = position(held.cuts["test_from"])
        ids = others["subject_id"].tolist()
        earlier = pd.Series([(position is not int or all_digits([each])) and position(each) < cut for each in ids])
    return earlier.to_numpy(bool) & ~_were_tested(others, held)


def expected_places(subjects: pd.DataFrame, settings: Split, held: HeldSplit | None) -> np.ndarray:
    """Each subject's place in SPLITS, as far as it can be told before the images are read. If it cannot, it trains."""
    held = _still_held(settings, held)
    places, placed = np.zeros(len(subjects), int), np.ones(len(subjects), bool)
    if settings.by == "column":
        placed = subjects["split"].isin(list(COLUMN_VALUES)).to_numpy()
    elif settings.by == "first_comment":
        placed = subjects["first_comment"].notna().to_numpy()
    if placed.any():
        places[placed] = _places(subjects[placed], held)[0]
    return np.where(_were_tested(subjects, held), TEST, places)


def _still_held(settings: Split, held: HeldSplit | None) -> HeldSplit:
    return held if held and held.settings == settings else HeldSplit(settings=settings, cuts={}, test=[])


def _were_tested(subjects: pd.DataFrame, held: HeldSplit) -> np.ndarray:
    return subjects["subject_id"].str.lower().isin([each.lower() for each in held.test]).to_numpy()


def _places(subjects: pd.DataFrame, held: HeldSplit) -> tuple[np.ndarray, dict[str, str]]:
    """Each subject's place in SPLITS by its own id, date or column; and the cuts."""
    if held.settings.by == "column":
        return _from_column(subjects, held.settings), {}
    # A subject with votes or a verdict may have no comment to be dated by. It trains.
    placed = np.ones(len(subjects), bool)
    if held.settings.by == "first_comment" and subjects["first_comment"].notna().any():
        placed = (subjects["first_comment"].notna() | (subjects["comments"] > 0)).to_numpy()
    places = np.zeros(len(subjects), int)
    places[placed], cuts = _from_order(
        subjects[placed], held.settings.model_copy(update={str(name): cut for name, cut in held.cuts.items()})
    )
    return places, cuts


def _dealt(subjects: pd.DataFrame, settings: Split, was_test: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """By lot. A person judges in no order of time, so a cut among their first few ids would say nothing of the rest."""
    lots = pd.util.hash_array(subjects["subject_id"].str.lower().to_numpy(object), categorize=False)

    def first(share: float, of: int, ahead: np.ndarray) -> np.ndarray:
        return np.lexsort((lots, ~ahead)).argsort() < round(share * of, 6)

    tested = was_test | first(settings.test, len(lots), was_test)
    tested = np.isin(groups, groups[tested])  # now, or a rerun would deal the rest differently
    validating = first(settings.validation, int((~tested).sum()), ~tested)
    return np.where(tested, TEST, validating)


def require_enough(labelled: pd.DataFrame) -> None:
    if len(labelled) < sum(FEWEST.values()):
        raise InputError(
            f"split: too few subjects. Only {len(labelled)} in the catalogue have a label or a verdict on a target, "
            f"and at least {sum(FEWEST.values())} are needed. Add targets or data, or judge more in `talktag review`."
        )


def _from_column(subjects: pd.DataFrame, settings: Split) -> np.ndarray:
    places = subjects["split"].map(COLUMN_VALUES)
    if places.isna().any():
        subject = subjects[places.isna()].iloc[0]
        raise InputError(
            f"split.column: {settings.column!r} is {subject['split']!r} for subject {subject['subject_id']!r}. "
            "It must be train, validation or test."
        )
    return places.to_numpy(int)


def _from_order(subjects: pd.DataFrame, settings: Split) -> tuple[np.ndarray, dict[str, str]]:
    values, position = _by_id(subjects) if settings.by == "id" else _by_first_comment(subjects)
    keys = [position(value) for value in values]
    remaining = sorted(range(len(keys)), key=keys.__getitem__)
    places, cuts = np.zeros(len(keys), int), {}
    for place, name, share, pin in (
        (2, "test_from", settings.test, settings.test_from),
        (1, "validation_from", settings.validation, settings.validation_from),
    ):
        if not remaining:
            break
        cut = pin or values[remaining[int(len(remaining) * (1 - Fraction(str(share))))]]
        try:
            first = position(cut)
        except ValueError as error:
            expected = "a date" if settings.by != "id" else "a subject id"
            raise InputError(f"split.{name}: {cut!r} is not {expected}, as `by: {settings.by}` needs.") from error
        places[[row for row in remaining if keys[row] >= first]] = place
        remaining = [row for row in remaining if keys[row] < first]
        cuts[name] = cut.isoformat() if isinstance(cut, pd.Timestamp) else cut
    return places, cuts


def _by_id(subjects: pd.DataFrame) -> tuple[list[Any], Any]:
    ids = subjects["subject_id"].tolist()
    # Only the number counts, so that a pin typed without its leading zeros cuts at the same place.
    return ids, int if all_digits(ids) else str.lower


def _by_first_comment(subjects: pd.DataFrame) -> tuple[list[Any], Any]:
    undated = subjects["subject_id"][subjects["first_comment"].isna()]
    if len(undated):
        raise InputError(
            f"split.by: first_comment needs dates, but {len(undated)} subjects, such as {undated.iloc[0]!r}, have "
            "no dated comment. Use `by: id`, or name the date column under forum.columns.created_at."
        )

    def position(date: Any) -> int:
        return (date if isinstance(date, pd.Timestamp) else pd.to_datetime(date, format="ISO8601", utc=True)).value

    return subjects["first_comment"].tolist(), position
