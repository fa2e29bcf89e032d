"""Both recipes on the four real data sets: python benchmarks/quality.py DATA_FOLDER WORK_FOLDER"""

import sys
from pathlib import Path

import pandas as pd

from talktag.evaluation.typesetting import Estimate, to_markdown
from workflow_runs import MODELS, real_dataset, run


def scores(data: Path, folder: Path, name: str) -> dict[str, object]:
    config = {"datasets": {name: real_dataset(data, folder, name)}}
    seconds = run(folder, config | {"recipes": ["tuned"]}, "train")
    run(folder, config, "tables")
    summary, paired = (
        pd.read_csv(folder / f"results/{name}/tables/{table}.csv").query("metric == 'macro_f1'")
        for table in ("summary", "comparisons")
    )
    f1 = {tuple(row[:2]): Estimate(*row[2:]) for row in summary[["recipe", "model", "value", "low", "high"]].to_numpy()}
    gain = paired[(paired["question"] == "does tuned beat paper") & (paired["model"] == MODELS[name])].iloc[0]
    return {
        "data set": f"{name}, {MODELS[name]}",
        "test subjects": summary["subjects"].iloc[0],
        "every tag": Estimate(f1["baseline", "every_tag"].value),
        "keyword": Estimate(f1["baseline", "keyword"].value) if ("baseline", "keyword") in f1 else "",
        "paper": f1["paper", MODELS[name]],
        "tuned": f1["tuned", MODELS[name]],
        "paired gain": f"{gain['difference']:+.3f} ({gain['low']:+.2f} to {gain['high']:+.2f})",
        "minutes to train tuned": round(seconds / 60, 1),
    }


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    table = pd.DataFrame([scores(data, folder, name) for name in MODELS])
    means = {recipe: sum(each.value for each in table[recipe]) / len(table) for recipe in ("paper", "tuned")}
    print(to_markdown(table, f"Test macro-F1. Means: paper {means['paper']:.3f}, tuned {means['tuned']:.3f}."))
