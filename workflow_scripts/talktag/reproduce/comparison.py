"""Our figures beside the published ones."""

import pandas as pd

from talktag.evaluation.paper_tables import METRIC_TITLES, MODEL_TITLES, Table
from talktag.evaluation.typesetting import Estimate
from talktag.reproduce import published

NOTE = (
    "Published figures are from Chen et al. 2023. Ours have 95% bootstrap intervals; "
    "tuned is only the part of that recipe that learns from the archive's embeddings."
)
OTHER_DATA = "This archive does not have the size of the paper's, so the published figures are for other data."


def compare(per_tag: pd.DataFrame, summary: pd.DataFrame) -> dict[str, Table]:
    recipes = [recipe for recipe in summary["recipe"].unique() if recipe != "baseline"]
    note = NOTE if summary["subjects"].iloc[0] == published.ROWS["test"] else f"{OTHER_DATA} {NOTE}"

    def ours(results: pd.DataFrame, key: str, value: str, model: str, columns: list[str]) -> list[Estimate]:
        rows = results[(results[key] == value) & (results["model"] == model)].set_index("recipe")
        return [Estimate(*row) for row in rows[columns].reindex(recipes).to_numpy()]

    d1 = [
        [METRIC_TITLES[metric], MODEL_TITLES[model], Estimate(value)]
        + ours(summary, "metric", metric, model, ["value", "low", "high"])
        for metric, values in published.SUMMARY.items()
        for model, value in zip(published.MODELS, values, strict=True)
    ]
    cells = [(model, metric) for model in published.MODELS for metric in published.TAG_METRICS]
    d2 = [
        [tag, MODEL_TITLES[model], metric, Estimate(value)]
        + ours(per_tag, "tag", tag, model, [metric, f"{metric}_low", f"{metric}_high"])
        for tag in per_tag["tag"].unique()
        for (model, metric), value in zip(cells, published.PER_TAG.get(tag, [float("nan")] * len(cells)), strict=True)
    ]
    table_d2 = pd.DataFrame(d2, columns=["tag", "model", "metric", "published", *recipes])
    return {
        "4": (table_d2[table_d2["metric"] == "f1"].drop(columns="metric"), f"Table 4: test F1 of each tag. {note}"),
        "d1": (pd.DataFrame(d1, columns=["metric", "model", "published", *recipes]), f"Table D.1. {note}"),
        "d2": (table_d2, f"Table D.2. {note}"),
    }
