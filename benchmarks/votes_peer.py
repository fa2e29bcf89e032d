"""Counts and CPU time beside Zooniverse's own package: python benchmarks/votes_peer.py DATA WORK PANOPTES_AGGREGATION

The last argument is that package's command, from an environment of its own.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import yaml

from talktag.labels.votes import Votes
from votes_scale import audit, cpu_seconds, write_export

SIMULATED_ROWS = 50_000


def theirs(export: Path, workflow: int, tasks: list[str], work: Path, command: Path) -> tuple[float, Counter]:
    """The time that it takes, and the votes by subject, task and answer."""
    extractors = {"question_extractor": [{"task": task} for task in tasks]}
    settings = {"workflow_id": workflow, "workflow_version": {"min": "0.1"}, "extractor_config": extractors}
    (work / "extract.yaml").write_text(yaml.safe_dump(settings))
    (work / "reduce.yaml").write_text(yaml.safe_dump({"reducer_config": {"question_reducer": {}}}))
    seconds = cpu_seconds(command, "extract", export, "extract.yaml", "-d", ".", folder=work)
    seconds += cpu_seconds(
        command, "reduce", "question_extractor_extractions.csv", "reduce.yaml", "-d", ".", folder=work
    )
    table = pd.read_csv(work / "question_reducer_reductions.csv", dtype={"subject_id": str})
    counts = table.set_index(["subject_id", "task"]).filter(regex=r"^data\.(?!aggregation_version)").stack().dropna()
    rows = counts.reset_index().to_numpy()
    return seconds, Counter({(subject, task, name.removeprefix("data.")): int(n) for subject, task, name, n in rows})


def ours(export: Path, workflow: int, tasks: list[str], **settings: object) -> Counter:
    counted, votes = Votes(path=export, workflow=workflow, **settings).counted({}), Counter[tuple[str, str, str]]()
    ids = counted.subjects["subject_id"].tolist()
    for tally in (each for each in counted.tallies() if each.task in tasks):
        for subject, answer, count in zip(tally.votes.row, tally.votes.col, tally.votes.data.tolist(), strict=True):
            votes[ids[subject], tally.task, re.sub(r"\W+", "-", tally.answers[answer].lower()).strip("-")] += count
    return Counter({key: count for key, count in votes.items() if key[2] != "none-of-these"})


def without_names(export: Path, folder: Path) -> Path:
    """A copy in which nobody can be seen to have come twice."""
    rows = pd.read_csv(export, dtype=str, keep_default_na=False)
    rows.assign(user_name="").to_csv(folder / "nameless.csv", index=False)
    return folder / "nameless.csv"


def compare(export: Path, workflow: int, tasks: list[str], work: Path, command: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    seconds, expected = theirs(export, workflow, tasks, work, command)
    own = audit(work, "results/votes/audit/consensus.csv", votes={"path": str(export), "workflow": workflow})
    print(f"{export.name}: panoptes_aggregation {seconds:.1f} s of CPU, talktag {own:.1f} s; {seconds / own:.1f} times")
    answered = Counter({key: count for key, count in expected.items() if key[2] != "None"})
    print(f"  They count {answered.total():,} answers, and {expected.total() - answered.total():,} left unanswered.")
    for what, found in {
        "by default": ours(export, workflow, tasks),
        "with before_launch": ours(export, workflow, tasks, before_launch=True),
        "and with buttons": ours(export, workflow, tasks, before_launch=True, buttons=tasks),
        "and with repeats": ours(without_names(export, work), workflow, tasks, before_launch=True, buttons=tasks),
    }.items():
        print(
            f"  {what}: we lack {(answered - found).total():,} of those, and have {(found - answered).total():,} more"
        )


if __name__ == "__main__":
    data, work, command = (Path(each).absolute() for each in sys.argv[1:])
    # All of its tasks but the drawing. The survey's choices and its shortcut can be counted as a question's answers.
    compare(data / "classifications/wildlife-classifications.csv", 2030, ["T0", "T1", "T3", "T4", "T5"], work, command)
    write_export(work / "simulated.csv", SIMULATED_ROWS)
    compare(work / "simulated.csv", 1, ["T0", "T1", "T2"], work, command)
