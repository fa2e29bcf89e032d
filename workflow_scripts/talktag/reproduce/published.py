"""The figures of Chen et al. 2023 (PASA 40, e051, doi:10.1017/pasa.2023.50), Tables 3, 4, D.1 and D.2, beside ours."""

import pandas as pd

from talktag.evaluation.paper_tables import METRIC_TITLES, MODEL_TITLES, Table
from talktag.evaluation.typesetting import Estimate

ROWS = {"train": 7688, "validation": 1357, "test": 1598}
MODELS = ("text", "text_chains", "image", "multimodal")
# One value per model.
SUMMARY = {
    "balanced_accuracy": (0.611, 0.554, 0.709, 0.710),
    "macro_precision": (0.182, 0.124, 0.257, 0.273),
    "macro_recall": (0.467, 0.821, 0.621, 0.609),
    "macro_f1": (0.246, 0.207, 0.350, 0.367),
    "lrap": (0.496, 0.476, 0.689, 0.693),
    "coverage_error": (4.003, 4.248, 2.730, 2.679),
    "ranking_loss": (0.256, 0.278, 0.130, 0.127),
}
TAG_METRICS = ("precision", "recall", "f1")
# The TAG_METRICS of each model in turn.
PER_TAG = {
    "artefact": (0.043, 0.312, 0.076, 0.014, 0.500, 0.027, 0.062, 0.312, 0.104, 0.066, 0.312, 0.109),
    "asymmetric": (0.162, 0.435, 0.236, 0.116, 0.983, 0.208, 0.165, 0.565, 0.256, 0.164, 0.593, 0.257),
    "bent": (0.133, 0.484, 0.209, 0.081, 0.944, 0.150, 0.241, 0.619, 0.347, 0.263, 0.587, 0.364),
    "compact": (0.288, 0.436, 0.347, 0.238, 0.947, 0.380, 0.548, 0.792, 0.648, 0.530, 0.816, 0.643),
    "double": (0.445, 0.504, 0.473, 0.342, 0.996, 0.510, 0.528, 0.816, 0.641, 0.531, 0.796, 0.637),
    "hourglass": (0.140, 0.609, 0.228, 0.118, 0.916, 0.209, 0.252, 0.749, 0.377, 0.254, 0.704, 0.373),
    "noir_ifrs": (0.213, 0.752, 0.331, 0.140, 0.892, 0.242, 0.201, 0.847, 0.325, 0.251, 0.822, 0.385),
    "overedge": (0.318, 0.616, 0.419, 0.132, 0.942, 0.231, 0.345, 0.668, 0.455, 0.416, 0.663, 0.511),
    "restarted": (0.029, 0.333, 0.053, 0.020, 0.500, 0.039, 0.111, 0.444, 0.178, 0.120, 0.333, 0.176),
    "triple": (0.225, 0.512, 0.313, 0.159, 0.984, 0.273, 0.307, 0.589, 0.403, 0.315, 0.645, 0.423),
    "xshaped": (0.011, 0.143, 0.021, 0.006, 0.429, 0.011, 0.068, 0.429, 0.118, 0.097, 0.429, 0.158),
}
TAGS = tuple(PER_TAG)


NOTE = (
    "Published figures are from Chen et al. 2023. Ours have 95% bootstrap intervals; "
    "tuned is only the part of that recipe that learns from the archive's embeddings."
)
OTHER_DATA = "This archive does not have the size of the paper's, so the published figures are for other data."


def compare(per_tag: pd.DataFrame, summary: pd.DataFrame) -> dict[str, Table]:
    recipes = [recipe for recipe in summary["recipe"].unique() if recipe != "baseline"]
    note = NOTE if summary["subjects"].iloc[0] == ROWS["test"] else f"{OTHER_DATA} {NOTE}"

    def ours(results: pd.DataFrame, key: str, value: str, model: str, columns: list[str]) -> list[Estimate]:
        rows = results[(results[key] == value) & (results["model"] == model)].set_index("recipe")
        return [Estimate(*row) for row in rows[columns].reindex(recipes).to_numpy()]

    d1 = [
        [METRIC_TITLES[metric], MODEL_TITLES[model], Estimate(value)]
        + ours(summary, "metric", metric, model, ["value", "low", "high"])
        for metric, values in SUMMARY.items()
        for model, value in zip(MODELS, values, strict=True)
    ]
    cells = [(model, metric) for model in MODELS for metric in TAG_METRICS]
    d2 = [
        [tag, MODEL_TITLES[model], metric, Estimate(value)]
        + ours(per_tag, "tag", tag, model, [metric, f"{metric}_low", f"{metric}_high"])
        for tag in per_tag["tag"].unique()
        for (model, metric), value in zip(cells, PER_TAG.get(tag, [float("nan")] * len(cells)), strict=True)
    ]
    table_d2 = pd.DataFrame(d2, columns=["tag", "model", "metric", "published", *recipes])
    return {
        "4": (table_d2[table_d2["metric"] == "f1"].drop(columns="metric"), f"Table 4: test F1 of each tag. {note}"),
        "d1": (pd.DataFrame(d1, columns=["metric", "model", "published", *recipes]), f"Table D.1. {note}"),
        "d2": (table_d2, f"Table D.2. {note}"),
    }
