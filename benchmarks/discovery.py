"""What 100 judgements find: python benchmarks/discovery.py DATA_FOLDER WORK_FOLDER [SET SEEDS]

Ten subjects at random, then nine rounds of ten suggestions. Counted are those sought among the top 100 of the ranking.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import IsolationForest

from talktag.explore.known import read_with_vectors
from talktag.explorer import Explorer
from workflow_runs import core_minutes, real_dataset

SEEDS, TOP = range(10), 100
SOUGHT = 0.75


def judge(explorer: Explorer, scores: pd.Series, seed: int, wait: bool) -> dict[str, float]:
    first = scores.index[np.random.default_rng(seed).choice(len(scores), 10, replace=False)]
    judged = {str(each): float(scores[each]) for each in first}
    for _ in range(9):
        judged |= {each: float(scores[each]) for each in explorer.suggest(judged, count=10, wait=wait)}
    return judged


def learned(explorer: Explorer, scores: pd.Series, seed: int) -> pd.Series:
    judged = judge(explorer, scores, seed, wait=True)
    wall, cpu = time.perf_counter(), time.process_time()
    order = explorer.rank(judged)["subject_id"]
    seconds = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s"
    print(f"  seed {seed}: {(scores[order[:TOP]] >= SOUGHT).sum()} found; the ranking took {seconds}", flush=True)
    return order


def measure(folder: Path, name: str, dataset: dict, scores: pd.Series, others: dict[str, pd.Series]) -> None:
    print(f"{name}: indexed in {60 * core_minutes(folder, {'datasets': {name: dataset}}, 'explore'):.0f} CPU s")
    explorer, sought = Explorer.load(folder / "results" / name), scores >= SOUGHT
    subjects, vectors = read_with_vectors(folder / "results" / name / "explore/subjects.parquet", np.float32)
    vectors = np.nan_to_num(vectors)

    def best(values: np.ndarray) -> pd.Series:
        return subjects["subject_id"].iloc[np.argsort(-values, kind="stable")]

    forests = (IsolationForest(random_state=seed).fit(vectors) for seed in SEEDS)
    orders = {
        "random order": [best(np.random.default_rng(seed).random(len(vectors))) for seed in SEEDS],
        **{title: [best(values[subjects["subject_id"]].to_numpy())] for title, values in others.items()},
        "isolation forest on the index": [best(-forest.score_samples(vectors)) for forest in forests],
        "unusual": [explorer.unusual()["subject_id"]],
        "100 judgements, index alone": [
            explorer.rank(judge(explorer, scores, seed, wait=False), wait=False)["subject_id"] for seed in SEEDS
        ],
        "100 judgements": [learned(explorer, scores, seed) for seed in SEEDS],
    }
    print(f"{name}: {sought.sum()} sought among {len(sought)}")
    for title, runs in orders.items():
        found = [sought[order[:TOP]].sum() for order in runs]
        print(f"  {title:32}{np.mean(found):5.1f}  ({min(found)} to {max(found)})")


def with_simulated_noise(source: Path, folder: Path, subject_ids: pd.Index) -> dict:
    """Clipped maps as raw FITS: a peak of 10 to 1,000 times the noise, which is correlated as by a beam."""
    dataset = {
        "root": "noisy",
        "simulated": True,
        "catalogue": {"path": "catalogue.csv", "id": "source_id"},
        "images": [{"name": "radio", "path": "{source_id}.fits", "kind": "radio"}],
    }
    if not (catalogue := folder / "noisy/catalogue.csv").exists():
        catalogue.parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        for subject_id in subject_ids:
            signal = np.asarray(Image.open(source / f"images/{subject_id}.png").convert("L"), float)[::-1]
            noise = gaussian_filter(random.normal(size=signal.shape), 1.3)
            pixels = 1.5e-4 * (signal / (signal.max() or 1) * 10 ** random.uniform(1, 3) + noise / noise.std())
            fits.writeto(catalogue.with_name(f"{subject_id}.fits"), pixels.astype(np.float32), overwrite=True)
        subject_ids.to_frame().to_csv(catalogue, index=False)
    return dataset


def rare_bent(data: Path) -> pd.Series:
    """1,000 FIRST sources, of which 80 are bent."""
    bent = pd.read_csv(data / "first-morphology/catalogue.csv", index_col="source_id")["tags"] == "bent"
    return (
        pd.concat([bent[bent].sample(80, random_state=0), bent[~bent].sample(920, random_state=0)]).sort_index() * 1.0
    )


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:3])
    SEEDS = range(int(sys.argv[4])) if sys.argv[4:] else SEEDS
    sets = sys.argv[3:4] or ["mgcls", "noisy-first"]
    if "mgcls" in sets:
        interest = (pd.read_csv(data / "mgcls/scores.csv", index_col="source")["score"] - 1) / 4
        sizes = pd.read_csv(data / "mgcls/scored.csv", index_col="source")["size_pixels"]
        measure(folder, "mgcls", real_dataset(data, folder, "mgcls"), interest, {"size alone": sizes})
    if "noisy-first" in sets:
        bent = rare_bent(data)
        measure(folder, "noisy-first", with_simulated_noise(data / "first-morphology", folder, bent.index), bent, {})
