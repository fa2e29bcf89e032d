"""The report's tables: a row per tag or model, under headings in words."""

import pandas as pd

from talktag.evaluation import paper_tables
from talktag.evaluation.paper_tables import METRIC_TITLES, MODEL_TITLES, Table
from talktag.evaluation.typesetting import Estimate
from talktag.report.findings import mean_f1

HEADINGS = {
    "subject_id": "Subject",
    "raw": "As typed",
    "cleaned": "After cleaning",
    "subjects": "Subjects",
    "train": "Training",
    "drifts": "Drifts?",
    "similar_subjects": "Its subjects",
    "forum_rate": "Labelled so",
    "predicted_rate_discussed": "Tagger, on subjects discussed or labelled",
    "predicted_rate_undiscussed": "Tagger, on the others",
    "voted": "Subjects with votes",
    "majority": "The majority says yes",
    "tagged": "Hashtag given",
    "precision": "Share of hashtags that the majority backs",
    "recall": "Share of majorities that have the hashtag",
    "path": "File",
}


class Judged(Estimate):
    """A verdict turns on its lower end, so that has as many digits as the score of guessing."""

    def __str__(self) -> str:
        return "" if pd.isna(self.value) else f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f})"


class Gain(Estimate):
    """An answer turns on the sign of each end, so neither is rounded to zero."""

    def __str__(self) -> str:
        low, high = (f"{end:+.1g}" if 0 < abs(end) < 0.005 else f"{end:+.2f}" for end in (self.low, self.high))
        return "" if pd.isna(self.value) else f"{self.value:+.3f} ({low} to {high})"


def heading(column: str) -> str:
    return HEADINGS.get(column) or column[:1].upper() + column[1:].replace("_", " ")


def overview(judged: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Tag": judged["tag"],
            "Verdict": judged["verdict"],
            "With the label": judged["support"],
            "Found of those": judged["found"],
            "Given without it": judged["predicted"] - judged["found"],
            "F1": pd.Series([Judged(*row) for row in judged[["f1", "f1_low", "f1_high"]].to_numpy()], judged.index),
            "F1 of guessing": judged["guessing"],
        }
    )


def _gains(comparisons: pd.DataFrame) -> pd.Series:
    return pd.Series([Gain(*row) for row in comparisons[["difference", "low", "high"]].to_numpy()], dtype=object)


def gain_from_text(answers: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    score, recipes = mean_f1(summary), answers["recipe"].tolist()
    models = {"Text alone": "text", "Images alone": "image", "Text and images": "multimodal"}
    scores = {title: pd.Series([score[each, model] for each in recipes]) for title, model in models.items()}
    return pd.DataFrame({"Recipe": recipes, **scores, "Gain over images": _gains(answers)})


def gain_from_tuning(answers: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    score, models = mean_f1(summary), answers["model"].tolist()
    scores = {recipe: pd.Series([score[recipe, each] for each in models]) for recipe in ("paper", "tuned")}
    return pd.DataFrame({"Model": [MODEL_TITLES[each] for each in models], **scores, "Gain": _gains(answers)})


def funnel_by_tag(funnel: pd.DataFrame) -> pd.DataFrame:
    steps = (
        funnel.drop(columns="simulated", errors="ignore")
        .set_index("step")
        .rename(columns={"subjects": "(all subjects)"})
    )
    return steps.T.rename_axis(index="tag", columns=None).reset_index()


def results(per_tag: pd.DataFrame, summary: pd.DataFrame, rarest_first: pd.Series) -> dict[str, Table]:
    support = per_tag.drop_duplicates("tag").set_index("tag")["support"]

    def counted(table: pd.DataFrame, caption: str) -> Table:
        table.insert(1, "test subjects", table["tag"].map(support))
        return table, caption

    by_tag, caption = paper_tables.table_d2(per_tag)
    f1 = by_tag[by_tag["metric"] == "F1"].set_index("tag").loc[rarest_first.index.rename("tag")].drop(columns="metric")
    return {
        "Summary (the paper's Table D.1)": paper_tables.table_d1(summary),
        "F1 by tag (the paper's Table 4)": counted(f1.reset_index(), paper_tables.table_4(per_tag, [])[1]),
        "Precision and recall by tag (the paper's Table D.2)": counted(by_tag, caption),
    }


def paired(comparisons: pd.DataFrame) -> pd.DataFrame:
    def titles(prefix: str) -> pd.Series:
        return (
            comparisons[f"{prefix}recipe"].astype("str")
            + ": "
            + comparisons[f"{prefix}model"].map(MODEL_TITLES).astype("str")
        )

    shown = comparisons.assign(
        model=titles(""),
        against=titles("against_"),
        metric=comparisons["metric"].map(METRIC_TITLES),
        gain=_gains(comparisons),
    )
    return shown[["question", "model", "against", "metric", "gain", "answer", "reason"]]
