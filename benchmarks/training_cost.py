"""CPU time to the catalogue's model: python benchmarks/training_cost.py DATA WORK NAME... [--checkout FOLDER]

A NAME is a data set, or first-100, first-300 or either with -noisy: FIRST with so few labels, scored on the subjects
whose labels were hidden. No test subject is among those. Each starts from an empty store. To compare, run another
checkout into another WORK, and give that as --against.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from discovery import with_simulated_noise
from paired import gain, measured
from talktag.labels.matrix import Labels
from talktag.labels.pairs import with_labels
from talktag.model.predictions import Predictions
from workflow_runs import SNAKEFILE, core_minutes, real_dataset

FIRST, SET_ASIDE = "first-morphology", 10


def few_labels(data: Path, folder: Path, count: int, noisy: bool) -> dict[str, Any]:
    """A few more are labelled, since the workflow needs a test split."""
    dataset = real_dataset(data, folder, FIRST)
    table = pd.read_csv(data / FIRST / "catalogue.csv").query("split != 'test'").sample(frac=1, random_state=0)
    table["split"] = np.repeat(["train", "validation", "test"], [count - count // 7, count // 7, len(table) - count])
    table.to_csv(catalogue := folder.resolve() / "catalogue.csv", index=False)
    table[: count + SET_ASIDE].to_csv(labels := folder.resolve() / "labels.csv", index=False)
    dataset["catalogue"]["path"], dataset["labels"]["path"] = str(catalogue), str(labels)
    if noisy:
        with_simulated_noise(data / FIRST, folder, pd.Index(table["source_id"]))
        dataset["images"][0]["path"], dataset["simulated"] = f"{folder.resolve()}/noisy/{{source_id}}.fits", True
    return dataset


def on_hidden_labels(folder: Path, tags: list[str]) -> dict[str, np.ndarray]:
    """Of the sample of untagged subjects, as `predict` would tag them."""
    answers = pd.read_parquet(folder / f"results/{folder.name}/work/held_out.parquet").assign(problem="")
    truth = pd.read_csv(folder / "catalogue.csv").rename(columns={"source_id": "subject_id"})
    truth = truth[truth["subject_id"].isin(answers["subject_id"])].query("split == 'test'")[SET_ASIDE:]
    subjects = with_labels(truth.assign(group=truth.index), Labels.certain(truth[["tags"]].to_numpy() == tags))
    return measured(subjects, tags, Predictions.from_table(answers).long_form(tags))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "work", "--checkout", "--against"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--settings", type=yaml.safe_load, default={}, help="such as '{recipes: [tuned]}'")
    given = parser.parse_args()
    for name in given.names:
        shutil.rmtree(folder := given.work / name, ignore_errors=True)
        folder.mkdir(parents=True)
        count = int(words[1]) if (words := name.split("-"))[1].isdigit() else 0
        own = (
            few_labels(given.data, folder, count, "noisy" in words) if count else real_dataset(given.data, folder, name)
        )
        snakefile = given.checkout.resolve() / "Snakefile" if given.checkout else SNAKEFILE
        config, model = given.settings | {"datasets": {name: own}}, f"results/{name}/model/model.json"
        print(f"{name}: {core_minutes(folder, config, model, snakefile=snakefile):.1f} core-minutes", flush=True)
        tags = [target["name"] for target in own["tags"]["targets"]]
        for metric, values in on_hidden_labels(folder, tags).items() if count else ():
            gained = (
                f", a gain of {gain(values, on_hidden_labels(given.against / name, tags)[metric])}"
                if given.against
                else ""
            )
            print(f"  {metric} {values[0]:.3f}{gained}", flush=True)
