"""Time and memory without encoders, on simulated data: python benchmarks/scale.py WORK_FOLDER [PART ...]

The parts are audit, digest, train and idle. Size 1 is the paper's.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from talktag.encoders.vectors import write_vectors
from talktag.images.lists import refs_in
from talktag.labels.matrix import Labels
from talktag.labels.pairs import with_labels
from workflow_runs import core_minutes, output_of, run

LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))
INPUTS = ("text", "radio", "ir")


def write_forum(folder: Path, size: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    words, tags = (
        ["".join(random.choice(LETTERS, random.integers(4, 14))) for _ in range(n)] for n in (5000, 1000 * size)
    )
    frequency = 1 / np.arange(1, len(tags) + 1) ** 1.1
    count, subjects = 53_000 * size, 34_000 * size
    chosen = np.r_[np.arange(len(tags)), random.choice(len(tags), count - len(tags), p=frequency / frequency.sum())]
    times = np.datetime_as_string(np.datetime64("2014-01-01") + np.arange(count).astype("timedelta64[m]"), "ms")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "comments.json").open("w") as file:
        for index, picks in enumerate(random.integers(0, len(words), (count, 12)).tolist()):
            subject = index % subjects
            typed = f" ra, dec {subject % 89 + subject / subjects:.5f} {subject % 83:.5f}" * (index % 20 == 0)
            comment = {
                "board_title": "Notes",
                "board_description": "General comment threads about individual subjects",
                "comment_id": index,
                "comment_body": f"{' '.join(words[pick] for pick in picks)}{typed} #{tags[chosen[index]]}",
                "comment_focus_id": subject,
                "comment_focus_type": "Subject",
                "comment_user_login": f"user_{picks[0]}",
                "comment_created_at": f"{times[index]}Z",
            }
            file.write(("," if index else "[") + json.dumps(comment))
        file.write("]")
    ids = np.arange(100_000 * size) + subjects // 3
    columns = {name: random.uniform(0, 90, len(ids)).round(5) for name in ("ra", "dec", *"abcdefgh")}
    pd.DataFrame({"id": ids} | columns).to_csv(folder / "catalogue.csv", index=False)
    return {"forum": {"comments": "comments.json"}, "catalogue": {"path": "catalogue.csv", "id": "id"}}


def report(what: str, seconds: float, logs: Path, pattern: str = "*.log") -> None:
    peaks = {
        log.stem: int(found[1]) for log in logs.glob(pattern) if (found := re.search(r"(\d+) MB", log.read_text()))
    }
    print(
        f"{what}: {seconds:.0f} s; largest job {max(peaks, key=peaks.__getitem__)}, {max(peaks.values())} MB",
        flush=True,
    )


def audit(folder: Path, size: int) -> None:
    seconds = run(folder, {"datasets": {"big": write_forum(folder, size)}}, "audit", "--forceall")
    report(f"audit, size {size}", seconds, folder / "logs/big")


def digest(folder: Path, size: int) -> None:
    """Beside the audit, each from the raw files. The whole catalogue also serves as one of known objects."""
    dataset = write_forum(folder, size) | {"known": [{"name": "all", "path": "catalogue.csv"}]}
    for target in ("audit", "digest"):
        for made in ("results", "logs"):
            shutil.rmtree(folder / made, ignore_errors=True)
        seconds = 60 * core_minutes(folder, {"datasets": {"big": dataset}}, target)
        report(f"{target}, size {size}, CPU time", seconds, folder / "logs/big")


def train(folder: Path, size: int) -> None:
    """Through `reproduce`, the way in for a data set that has its embeddings already."""
    random, count, results = np.random.default_rng(0), 10_600 * size, folder / "results/reproduce"
    labels = np.eye(11, dtype=np.float32)[random.integers(0, 11, count)]
    ids = [str(index) for index in range(count)]
    for name in INPUTS:
        vectors = labels @ random.normal(0, 0.05, (11, 768)).astype(np.float32)
        write_vectors(
            results / f"embeddings/paper/{name}.parquet",
            ids,
            vectors + random.standard_normal(vectors.shape, np.float32),
        )
    split = np.array(["train", "validation", "test"])[np.searchsorted([0.72, 0.85], np.arange(count) / count)]
    dataset = {
        "subject_id": ids,
        "split": split,
        "tags": [[f"t{tag}"] for tag in labels.argmax(axis=1)],
        "group": range(count),
    }
    with_labels(pd.DataFrame(dataset), Labels.certain(labels)).to_parquet(results / "dataset.parquet")
    (results / "work").mkdir(exist_ok=True)
    (results / "work/targets.json").write_text(json.dumps({f"t{tag}": [f"t{tag}"] for tag in range(11)}))
    rules = ("--allowed-rules", "fit_learner", "fuse_model", "score_baseline", "evaluate")
    seconds = run(folder, {}, "results/reproduce/tables/summary.csv", *rules)
    report(f"training both recipes on {count:,} subjects", seconds, folder / "logs/reproduce")


def idle(folder: Path) -> None:
    """The audit runs for real. Later outputs are stood in for by empty files, which Snakemake then adopts."""
    dataset = write_forum(folder, 1) | {"tags": {"top": 12}}
    dataset["images"] = [{"name": name, "kind": "sky", "path": f"images/{name}/{{id}}.png"} for name in INPUTS[1:]]
    config = {"datasets": {"big": dataset}}
    run(folder, config, listed := "results/big/work/images/labelled.jsonl")
    paths = [ref.path for ref in refs_in(folder / listed)]
    for index, path in enumerate(paths):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.frombytes("L", (4, 4), (index + 1).to_bytes(16)).save(folder / path)
    report(f"audit with {len(paths):,} images", run(folder, config, "audit"), folder / "logs/big")
    planned = output_of(folder, config, "--dry-run")
    for path in (
        folder / name for line in re.findall(r"^ +output: (.*)", planned, re.MULTILINE) for name in line.split(", ")
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    run(folder, config, "--touch", "--forceall")
    assert "Nothing to be done" in output_of(folder, config, "--dry-run")
    print(f"`all` with nothing to do: {min(run(folder, config) for _ in range(3)):.1f} s")


if __name__ == "__main__":
    work, parts = Path(sys.argv[1]), sys.argv[2:] or ["audit", "digest", "idle", "train"]
    for part in parts:
        if part == "idle":
            idle(work / "idle")
        for size in (1, 10) if part != "idle" else ():
            {"audit": audit, "digest": digest, "train": train}[part](work / f"{part}-{size}", size)
