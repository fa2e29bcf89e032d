"""The results in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from talktag.dataset.funnel import MOVED
from talktag.dataset.split import SPLITS
from talktag.evaluation.bootstrap import richest
from talktag.evaluation.paper_tables import MODEL_TITLES
from talktag.evaluation.typesetting import Estimate
from talktag.tagging.summary import MOST_UNFAMILIAR

FEW_POSITIVES = 5
GOOD_F1 = 0.7
WELL, PARTLY, FAILS, TOO_FEW = "works well", "works in part", "not shown to work", "too few to tell"
IN_A_SENTENCE = {
    WELL: "It works well for {}.",
    PARTLY: "It works in part for {}.",
    FAILS: "It cannot be told from guessing for {}.",
    TOO_FEW: f"There are under {FEW_POSITIVES} test subjects to judge it by for {{}}.",
}


def verdicts(tagger: pd.DataFrame, per_tag: pd.DataFrame) -> pd.DataFrame:
    """The catalogue tagger's scores, best first. To beat guessing, a whole interval must be above `every_tag`."""
    guessing = tagger["tag"].map(per_tag[per_tag["model"] == "every_tag"].set_index("tag")["f1"])
    cases = [tagger["support"] < FEW_POSITIVES, (tagger["f1_low"] <= guessing), tagger["f1"] >= GOOD_F1]
    judged = tagger.assign(guessing=guessing, verdict=np.select(cases, [TOO_FEW, FAILS, WELL], PARTLY))
    order = judged["verdict"].map(list(IN_A_SENTENCE).index)
    return judged.assign(order=order).sort_values(["order", "f1"], ascending=[True, False])


def about_the_tagger(judged: pd.DataFrame, test_subjects: int) -> Iterator[str]:
    working = int(judged["verdict"].isin([WELL, PARTLY]).sum())
    yield (
        f"The tagger is shown to work for {working or 'none'} of its {len(judged)} tags, "
        f"judged on {test_subjects:,} test subjects that it never learned from."
    )
    for verdict, sentence in IN_A_SENTENCE.items():
        if tags := judged["tag"][judged["verdict"] == verdict].tolist():
            yield sentence.format(", ".join(tags))


def about_familiarity(scored: pd.DataFrame) -> Iterator[str]:
    """`scored` has a `weight`, as a sample stands for the unlabelled subjects."""
    if share := np.average(~scored["familiar"].to_numpy(bool), weights=scored["weight"]):
        yield f"About {share:.1%} of the subjects are unfamiliar: unlike any that it learned from, so they get no tag."
    if share > MOST_UNFAMILIAR:
        yield "With so many unfamiliar, the model does not fit this data. Label some of them, and train again."


def about_models(summary: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    f1 = summary[summary["metric"] == "macro_f1"]
    score = {
        (recipe, model): Estimate(*rest)
        for recipe, model, *rest in f1[["recipe", "model", "value", "low", "high"]].to_numpy()
    }
    scores = [
        f"{score[key]} for the {key[0]} recipe's {MODEL_TITLES[key[1]]} model"
        for key in sorted(richest(list(score)).items())
    ]
    yield (
        f"On {f1['subjects'].iloc[0]:,} test subjects, the mean F1 over {f1['tags'].iloc[0]} tags is"
        f" {', '.join(scores)}, and {score['catalogue', 'tagger']} for the catalogue tagger. Giving every tag to"
        f" everything scores {score['baseline', 'every_tag'].value:.3f}."
    )
    answers: dict[str, list[str]] = {"does tuned beat paper": [], "does text help": []}
    for row in comparisons[comparisons["metric"] == "macro_f1"].to_dict("records"):
        about = (
            f"With the {row['recipe']} recipe" if row["question"] == "does text help" else MODEL_TITLES[row["model"]]
        )
        reason = row["reason"] and f", as {row['reason']}"
        gain = f"{row['difference']:+.3f}, from {row['low']:+.2f} to {row['high']:+.2f}"
        answers[row["question"]].append(f"{about}: {row['answer']}{reason} (mean F1 {gain}).")
    for question, title in zip(
        answers.values(), ("Does tuned beat paper?", "Does text help, on top of images?"), strict=True
    ):
        if question:
            yield " ".join([title, *question])


def drift(funnel: pd.DataFrame, tags: list[str]) -> pd.DataFrame:
    """Each tag's share of each split. `drifts` is Fisher's test of training against test, at 5% over all tags."""
    counts = funnel.set_index("step")
    table = counts[tags].div(counts["subjects"], axis=0).T[list(SPLITS)].rename_axis(columns=None)
    ends = counts.loc[["train", "test"]]
    table["drifts"] = [
        fisher_exact([ends[tag], ends["subjects"] - ends[tag]]).pvalue < 0.05 / len(tags) for tag in tags
    ]
    return table.rename_axis("tag").reset_index()


def about_data(funnel: pd.DataFrame, drifting: pd.DataFrame, forum_only: int, image_problems: int) -> Iterator[str]:
    counts = funnel.set_index("step").drop(columns="simulated", errors="ignore")
    yield (
        f"Of {counts['subjects'].iloc[0]:,} subjects that were discussed or labelled, "
        f"{counts.loc[list(SPLITS), 'subjects'].sum():,} have a label and the inputs to learn from."
    )
    if forum_only:
        yield f"{forum_only:,} of them are not in the catalogue. They may be sources that it missed."
    kept = (counts.T["in the catalogue"] / counts.T["with a target tag"]).drop("subjects")
    if lost := kept.index[kept < 0.5].tolist():
        yield f"The catalogue lacks most of the subjects tagged {', '.join(lost)}."
    if MOVED in counts.index:
        yield f"Subjects {MOVED}: {counts['subjects'][MOVED]:,}."
    if image_problems:
        yield f"Images that are missing or unreadable: {image_problems:,}. Their subjects are left out."
    if tags := drifting["tag"][drifting["drifts"]].tolist():
        yield f"These tags are much more or less common in the test split than in training: {', '.join(tags)}."
