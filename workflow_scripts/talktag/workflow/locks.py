"""At the start of a run: keeping other runs off its data sets, and a first lock.yaml for results that have none."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import yaml

from talktag.dataset.lock import HeldSplit, HeldTargets, Lock
from talktag.machine.disk import locked
from talktag.review.runs import is_held
from talktag.workflow import layout
from talktag.workflow.config import Dataset
from talktag.workflow.layout import at

EARLIER_HEADING = b"# To pin these targets"

LOCKS = Path(".snakemake/talktag-locks")

_held: dict[str, ExitStack] = {}


def lock_results(names: Iterable[str]) -> None:
    """Until this process ends. Snakemake's own lock would outlast a killed run."""
    for name in sorted(set(names) - set(_held)):
        busy = f"Another run is writing results/{name}. Wait for it, or stop it."
        (lock := ExitStack()).enter_context(locked(LOCKS / name, 1, busy))  # `is_being_written` holds it for an instant
        _held[name] = lock


def is_being_written(name: str) -> bool:
    return is_held(LOCKS / name)


def lock_earlier_results(name: str, dataset: Dataset) -> None:
    """From the results of talktag 0.1.0, which kept no lock."""
    lock, results = Lock(name), at(layout.RESULTS, name)
    pins = next((path for folder in ("split", "audit") if (path := results / folder / "pins.yaml").exists()), None)
    # Beside later pins, a missing lock was deleted on purpose.
    if lock.path.exists() or not pins or EARLIER_HEADING not in pins.read_bytes():
        return
    pinned = yaml.safe_load(pins.read_bytes())
    with lock.exclusively():
        lock.hold(
            split=_split(name, dataset, pinned["split"]),
            targets=_targets(dataset, pinned["tags"]["targets"]),
            encoders=_revisions(),
        )
    for folder in ("split", "audit"):
        (results / folder / "pins.yaml").unlink(missing_ok=True)
    print(f"Wrote {lock.path} from the results that were already there.")


def lock_earlier_boards(name: str, dataset: Dataset) -> None:
    """The boards in use before the lock held any, so that an export which comes with the upgrade adds none."""
    lock, summary = Lock(name), at(layout.WORK, name) / "forum.json"
    # The list of outputs is as old as the lock's boards. Beside it, they were deleted on purpose.
    if dataset.forum and dataset.forum.only_excludes and summary.exists() and not at(layout.MADE, name).exists():
        from talktag.forum.boards import board_digests

        titles = [title for title, _ in json.loads(summary.read_bytes())["boards"]] + dataset.forum.exclude_boards
        with lock.exclusively() as held:
            lock.hold(boards=held.boards or sorted(set(board_digests(titles))))


def _split(name: str, dataset: Dataset, pinned: Mapping[str, str]) -> HeldSplit | None:
    import pandas as pd

    cuts, settings = {key: value for key, value in pinned.items() if key.endswith("_from")}, dataset.split
    if pinned["by"] != settings.by or any(getattr(settings, key) not in (None, cut) for key, cut in cuts.items()):
        return None
    subjects = at(layout.DATASET, name)
    test = (
        pd.read_parquet(subjects).query("split == 'test'")["subject_id"].tolist() if subjects.exists() and cuts else []
    )
    return HeldSplit.model_validate({"settings": settings, "cuts": cuts, "test": test})


def _targets(dataset: Dataset, targets: list[Mapping[str, str]]) -> HeldTargets | None:
    by_top = (
        not dataset.tags.targets and len(targets) == dataset.tags.top and not any("from" in each for each in targets)
    )
    return HeldTargets(settings=dataset.tags.choosing(), names=[each["name"] for each in targets]) if by_top else None


def _revisions() -> dict[str, str]:
    records = (yaml.safe_load(path.read_bytes()) for path in sorted(Path("results/encoders").glob("*.json")))
    return {record["name"]: record["revision"] for record in records if record["revision"]}
