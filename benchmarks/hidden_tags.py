"""Does the missing-tag ranking find hidden tags? python benchmarks/hidden_tags.py DATA_FOLDER WORK_FOLDER"""

import sys
from pathlib import Path

import pandas as pd
import yaml
from sklearn.metrics import average_precision_score

from workflow_runs import real_dataset, run


def lift(ranked: pd.DataFrame) -> float:
    return average_precision_score(ranked["hidden"], ranked["probability"]) / ranked["hidden"].mean()


def measure(data: Path, folder: Path, name: str) -> None:
    dataset = real_dataset(data, folder, name)
    run(folder, {"datasets": {name: dataset}}, f"results/{name}/dataset.parquet", f"results/{name}/audit/pins.yaml")
    pairs = pd.read_parquet(folder / f"results/{name}/dataset.parquet").explode("tags", ignore_index=True)
    hidden = pairs[pairs["split"] == "train"].sample(frac=0.2, random_state=0)
    labels = (folder / f"{name}-hidden.csv").resolve()
    pairs.drop(hidden.index)[["subject_id", "tags"]].to_csv(labels, index=False)

    dataset |= yaml.safe_load((folder / f"results/{name}/audit/pins.yaml").read_bytes())
    dataset |= {"labels": {"path": str(labels), "id": "subject_id", "column": "tags"}, "predict": {"candidates": 10**6}}
    target = f"results/{name}-hidden/predictions/missing_tags.csv"
    run(folder, {"recipes": ["tuned"], "datasets": {f"{name}-hidden": dataset}}, target)

    # Every pair that lacks its tag competes; one that the ranking leaves out comes last.
    subjects = pd.read_parquet(folder / f"results/{name}-hidden/work/to_tag.parquet")["subject_id"]
    every = pd.MultiIndex.from_product([subjects, pairs["tags"].unique()], names=["subject_id", "tag"])
    lacking = every.difference(
        pd.MultiIndex.from_frame(pairs.drop(hidden.index)[["subject_id", "tags"]], names=every.names)
    )
    listed = pd.read_csv(folder / target, dtype={"subject_id": str}).set_index(every.names)
    ranked = listed[["probability"]].reindex(lacking, fill_value=0.0)
    ranked["hidden"] = ranked.index.isin(pd.MultiIndex.from_frame(hidden[["subject_id", "tags"]]))
    training = ranked.index.get_level_values("subject_id").isin(pairs["subject_id"][pairs["split"] == "train"])
    for scope, rows in (("training subjects", ranked[training]), ("all subjects", ranked)):
        by_tag = pd.Series([lift(each) for _, each in rows.groupby("tag") if each["hidden"].any()])
        chance = rows["hidden"].mean()
        print(
            f"{name}, {len(hidden)} hidden, {scope}: average precision {lift(rows) * chance:.3f}, chance {chance:.4f}, "
            f"{lift(rows):.1f} times; within each tag {by_tag.mean():.1f} times on average"
        )


if __name__ == "__main__":
    for name in ("weird-wonderful", "burst-chaser"):
        measure(Path(sys.argv[1]), Path(sys.argv[2]), name)
