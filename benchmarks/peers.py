"""`tuned` against its peers on the test splits: python benchmarks/peers.py DATA WORK PEERS_PYTHON

PEERS_PYTHON is the Python of an environment with `setfit`, `autogluon.multimodal` and `pyarrow`.
A peer's answers are kept in WORK/peers, and reused for as long as its script and its subjects stay the same.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from paired import gain, measured
from talktag.evaluation.typesetting import to_markdown
from talktag.images.lists import entries, images_of
from talktag.learners.subjects import Subjects
from talktag.machine.digests import text_digest
from talktag.training.files import load_subjects, score_table
from talktag.training.fusion import f1_thresholds, fit_fusion
from talktag.workflow import layout
from talktag.workflow.wiring import training_files
from workflow_runs import MODELS, real_dataset, run

SCRIPT = Path(__file__).with_name("peer_models.py")
PEERS = {"text": ["SetFit", "AutoGluon"], "image": ["timm", "AutoGluon"], "multimodal": ["SetFit", "timm", "AutoGluon"]}


def subjects_for_peers(folder: Path, name: str, training: Subjects, images: list[dict[str, str]]) -> pd.DataFrame:
    """With the text as talktag cleans it, and with no test label."""
    table, ids = pd.DataFrame({"subject_id": training.ids, "split": training.roles}), training.ids.tolist()
    if MODELS[name] != "image":
        texts = pd.read_parquet(folder / layout.at(layout.TEXTS, name, recipe="baseline")).set_index("subject_id")[
            "text"
        ]
        table["text"] = texts.reindex(ids, fill_value="").to_numpy()
    for image in images[:1]:
        (refs,) = images_of(entries(folder / layout.at(layout.MANIFEST, name, image=image["name"])), ids).values()
        table["image"], table["sky"] = [str((folder / ref.path).resolve()) for ref in refs], image["kind"] != "picture"
    return table.join(pd.DataFrame(training.examples.labels.values).add_prefix("label_"))


def answers(python: str, peer: str, table: pd.DataFrame, folder: Path) -> tuple[np.ndarray, float]:
    stem = folder / "peers" / f"{peer}-{text_digest(SCRIPT.read_text() + table.to_csv())[:12]}"
    if not (output := stem.with_suffix(".npz")).exists():
        stem.parent.mkdir(exist_ok=True)
        table.to_parquet(subjects := stem.with_suffix(".parquet"))
        with stem.with_suffix(".log").open("w") as log:
            one_core = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
            subprocess.run([python, SCRIPT, peer, subjects, output], stdout=log, stderr=log, env=one_core, check=True)
    with np.load(output) as saved:
        return saved["probabilities"], float(saved["seconds"])


def with_thresholds(found: np.ndarray, training: Subjects) -> pd.DataFrame:
    """A peer gets talktag's calibration and thresholds, fitted to the validation subjects."""
    rows = np.flatnonzero(training.are("validation"))
    labels, logits = training.labels[rows], logit(found.clip(1e-6, 1 - 1e-6))[None]
    logits = logits - logits[:, rows].mean(axis=1, keepdims=True)
    calibrated = fit_fusion(logits[:, rows], labels, labels.exclusive, np.zeros(1, bool)).probabilities(logits)
    return score_table(training, calibrated, calibrated >= f1_thresholds(calibrated[rows], labels))


def rows(data: Path, folder: Path, python: str, name: str) -> list[dict[str, object]]:
    dataset = real_dataset(data, folder, name)
    texts = [str(layout.at(layout.TEXTS, name, recipe="baseline"))] * (MODELS[name] != "image")
    run(folder, {"datasets": {name: dataset}, "recipes": ["tuned"]}, "train", *texts)
    training = load_subjects(training_files(name, "tuned").under(folder))
    table, tags = (
        subjects_for_peers(folder, name, training, dataset.get("images", [])),
        list(training.targets.spellings),
    )
    test = pd.read_parquet(folder / layout.at(layout.DATASET, name)).query("split == 'test'")
    scores = pd.read_parquet(folder / layout.at(layout.SCORES, name, recipe="tuned", model=MODELS[name]))
    ours, found = measured(test, tags, scores), []
    for peer in PEERS[MODELS[name]]:
        given, seconds = answers(python, peer, table, folder)
        theirs = measured(test, tags, with_thresholds(given, training))
        cells = {"data set": name, "peer": peer, "core-minutes": round(seconds / 60, 1)}
        for metric in ours:
            cells |= {metric: f"{theirs[metric][0]:.3f}", f"lead in {metric}": gain(ours[metric], theirs[metric])}
        found.append(cells)
    return found


if __name__ == "__main__":
    data, folder, python = sys.argv[1:]
    results = [row for name in MODELS for row in rows(Path(data), Path(folder), python, name)]
    print(to_markdown(pd.DataFrame(results), "Each peer's test score, and the paired lead of `tuned`."))
