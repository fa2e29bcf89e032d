"""`tuned` by cross-validation, without the test split: python benchmarks/yardstick.py DATA WORK [EARLIER_WORK]

Run it before and after a change to the recipe, in two folders. Given the earlier one, it adds paired gains.
"""

import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from paired import gain, measured
from talktag.evaluation.typesetting import to_markdown
from talktag.model.description import ModelInfo
from talktag.settings.inputs import PROSE
from talktag.settings.training import TrainingFiles
from talktag.training.files import load_fit, load_subjects, score_table
from talktag.training.folds import merge_folds
from talktag.training.fusion import fuse
from talktag.workflow import layout
from talktag.workflow.config import parse_config
from talktag.workflow.wiring import training_files
from workflow_runs import MODELS, VOTES, real_dataset, run

DEFAULTS = parse_config({})
FUSED = ModelInfo(recipe="tuned", name="yardstick", text=PROSE, inputs={}, calibrated=True)
SCORES = "yardstick/{dataset}.parquet"


def cross_validated(files: TrainingFiles, fitted: list[Path]) -> pd.DataFrame:
    """Each fold's scores, from learners, a fusion and thresholds that were fitted to the other folds."""
    examples = load_subjects(files).examples
    by_learner = groupby(sorted(fitted), lambda path: path.name.partition(".")[0])
    learners = [merge_folds(list(map(load_fit, folds))) for _, folds in by_learner]
    folds = examples.folds(DEFAULTS.training.tuned.folds, DEFAULTS.seed)
    tables = []
    for fold in np.unique(folds):
        hidden = replace(examples, roles=np.where(folds == fold, "test", examples.roles)).without_test_labels()
        unseen = fuse(FUSED, learners, hidden).answers.take(folds == fold)
        tables.append(score_table(examples.take(folds == fold), unseen.probabilities, unseen.predicted))
    return pd.concat(tables)


def save_scores(folder: Path, name: str) -> None:
    fitted = (folder / layout.at(layout.FITTED, name, recipe="tuned", learner="any")).parent.glob("*.safetensors")
    (path := folder / layout.at(SCORES, name)).parent.mkdir(exist_ok=True)
    cross_validated(training_files(name, "tuned").under(folder), list(fitted)).to_parquet(path)


def row(name: str, folder: Path, earlier: Path | None = None) -> dict[str, object]:
    subjects = pd.read_parquet(folder / layout.at(layout.DATASET, name)).query("split != 'test'")
    scores = pd.read_parquet(folder / layout.at(SCORES, name))
    tags = scores["tag"].unique().tolist()
    now = measured(subjects, tags, scores)
    cells = {"data set": name, "subjects": len(subjects)} | {metric: f"{own[0]:.3f}" for metric, own in now.items()}
    if earlier:
        before = measured(subjects, tags, pd.read_parquet(earlier / layout.at(SCORES, name)))
        cells |= {f"gain in {metric}": gain(now[metric], before[metric]) for metric in now}
    return cells


if __name__ == "__main__":
    data, folder, *earlier = map(Path, sys.argv[1:])
    for name in (names := [*MODELS, VOTES]):
        run(folder, {"datasets": {name: real_dataset(data, folder, name)}, "recipes": ["tuned"]}, "train")
        save_scores(folder, name)
    table = pd.DataFrame([row(name, folder, *earlier) for name in names])
    print(to_markdown(table, "Cross-validated over the training and validation subjects."))
