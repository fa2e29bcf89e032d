"""The results in words. Each sentence is made from the table that is shown beside it, so the two cannot disagree."""

from collections.abc import Iterator
from itertools import pairwise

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
WELL, PARTLY, UNSURE = "works well", "works in part", "promising, not proven"
FAILS, TOO_FEW = "no better than guessing", "too few to tell"
IN_A_SENTENCE = {
    WELL: "It works well for {}.",
    PARTLY: "It works in part for {}.",
    UNSURE: "It scores above guessing for {}, but the interval is too wide to rule out luck.",
    FAILS: "It scores no better than guessing for {}.",
    TOO_FEW: f"There are under {FEW_POSITIVES} test subjects to judge it by for {{}}.",
}
DOES_TEXT_HELP = {
    "yes": "Yes, with {}: text and images together score higher than images alone.",
    "no": "No, with {}: text and images together score lower than images alone.",
    "cannot tell": "This test cannot tell with {}, as {}.",
}
DOES_TUNING_HELP = {
    "yes": "Tuned beats paper for {}.",
    "no": "Paper beats tuned for {}.",
    "cannot tell": "This test cannot tell which is better for {}, as {}.",
}
# By each step of the funnel, what is true of the subjects that it loses.
LOST_AT = {
    "with any tag": "Without any tag",
    "with a target tag": "With tags, but none that the models learn",
    "in the catalogue": "With a target tag, but not in the catalogue, which may have missed them",
    "with readable images": "In the catalogue, but with an image that is missing or unreadable",
}


def verdicts(tagger: pd.DataFrame, per_tag: pd.DataFrame) -> pd.DataFrame:
    """The catalogue tagger's scores, best first. They are judged as they are printed, to the digit."""
    guessing = tagger["tag"].map(per_tag[per_tag["model"] == "every_tag"].set_index("tag")["f1"])
    f1, low, guess = (each.map(lambda value: round(value, 3)) for each in (tagger["f1"], tagger["f1_low"], guessing))
    cases = [tagger["support"] < FEW_POSITIVES, f1 <= guess, low <= guess, f1 >= GOOD_F1]
    judged = tagger.assign(guessing=guessing, verdict=np.select(cases, [TOO_FEW, FAILS, UNSURE, WELL], PARTLY))
    order = judged["verdict"].map(list(IN_A_SENTENCE).index)
    return judged.assign(order=order).sort_values(["order", "f1"], ascending=[True, False])


def about_the_tagger(judged: pd.DataFrame, test_subjects: int) -> Iterator[str]:
    working = int(judged["verdict"].isin([WELL, PARTLY]).sum())
    tags = "its tag" if len(judged) == 1 else f"{working or 'any'} of its {len(judged)} tags"
    yield (
        f"The tagger is {'shown' if working else 'not shown'} to work for {tags}, "
        f"judged on {test_subjects:,} test subjects that it never learned from."
    )
    for verdict, sentence in IN_A_SENTENCE.items():
        if named := judged["tag"][judged["verdict"] == verdict].tolist():
            yield sentence.format(", ".join(named))


def about_familiarity(scored: pd.DataFrame) -> Iterator[str]:
    """`scored` has a `weight`, as a sample stands for the unlabelled subjects."""
    if share := np.average(~scored["familiar"].to_numpy(bool), weights=scored["weight"]):
        amount = "Under 0.1%" if share < 0.001 else f"About {share:.1%}"
        yield f"{amount} of the subjects are unfamiliar: unlike any that it learned from, so they get no tag."
    if share > MOST_UNFAMILIAR:
        yield "With so many unfamiliar, the model does not fit this data. Label some of them, and train again."


def mean_f1(summary: pd.DataFrame) -> dict[tuple[str, str], Estimate]:
    rows = summary.loc[summary["metric"] == "macro_f1", ["recipe", "model", "value", "low", "high"]]
    return {(recipe, model): Estimate(*rest) for recipe, model, *rest in rows.to_numpy()}


def answers_to(question: str, comparisons: pd.DataFrame) -> pd.DataFrame:
    return comparisons[(comparisons["question"] == question) & (comparisons["metric"] == "macro_f1")]


def about_text(answers: pd.DataFrame) -> Iterator[str]:
    return _answered(answers, DOES_TEXT_HELP, "the " + answers["recipe"].astype("str") + " recipe")


def about_recipes(answers: pd.DataFrame) -> Iterator[str]:
    return _answered(answers, DOES_TUNING_HELP, answers["model"].map(MODEL_TITLES))


def _answered(answers: pd.DataFrame, sentences: dict[str, str], names: pd.Series) -> Iterator[str]:
    """One sentence for all the rows that give the same answer, with the clearest answer first."""
    for answer, sentence in sentences.items():
        if (same := answers["answer"] == answer).any():
            reason = answers["reason"][same].iloc[0].replace("the interval", "the gain's interval")
            yield sentence.format(" and ".join(names[same]), reason)


def about_models(summary: pd.DataFrame) -> str:
    score = mean_f1(summary)
    scores = [
        f"{score[key].value:.3f} for the {key[0]} recipe's {MODEL_TITLES[key[1]]} model"
        for key in sorted(richest(list(score)).items())
    ]
    return (
        f"The mean F1 over the tags (macro-F1) is {', '.join(scores)}, and {score['catalogue', 'tagger'].value:.3f} for"
        f" the catalogue tagger. Giving every tag to everything scores {score['baseline', 'every_tag'].value:.3f}."
    )


def drift(funnel: pd.DataFrame, tags: list[str]) -> pd.DataFrame:
    """Each tag's share of each split. `drifts` is Fisher's test of training against test, at 5% over all tags."""
    counts = funnel.set_index("step")
    table = counts[tags].div(counts["subjects"], axis=0).T[list(SPLITS)].rename_axis(columns=None)
    ends = counts.loc[["train", "test"]]
    table["drifts"] = [
        fisher_exact([ends[tag], ends["subjects"] - ends[tag]]).pvalue < 0.05 / len(tags) for tag in tags
    ]
    return table.rename_axis("tag").reset_index()


def about_drift(shares: pd.DataFrame) -> str:
    drifting = shares[shares["drifts"]]
    rising = drifting["test"] > drifting["train"]
    said = [
        f"{way} common among the test subjects than in training, beyond chance: {', '.join(tags)}."
        for way, tags in (("More", drifting["tag"][rising]), ("Less", drifting["tag"][~rising]))
        if len(tags)
    ]
    return " ".join(said) or "No tag's share differs between training and test by more than chance allows."


def about_subjects(funnel: pd.DataFrame) -> Iterator[str]:
    """Accounts for every subject: those that are used, and those that each step loses."""
    counts = funnel.set_index("step").drop(columns="simulated", errors="ignore")
    left = counts["subjects"]
    steps, used = left.drop([*SPLITS, MOVED], errors="ignore"), left[list(SPLITS)]
    yield (
        f"Of {steps.iloc[0]:,} subjects that were discussed or labelled, {used.sum():,} are used:"
        " {:,} for training, {:,} for validation and {:,} for the test.".format(*used)
    )
    for before, step in pairwise(steps.index):
        if lost := steps[before] - steps[step]:
            yield f"{LOST_AT[step]}: {lost:,} (from {steps[before]:,} to {steps[step]:,})."
    if unplaced := steps.iloc[-1] - used.sum():
        yield f"In none of the three splits: {unplaced:,}."
    kept = (counts.T["in the catalogue"] / counts.T["with a target tag"]).drop("subjects")
    if lacking := kept.index[kept < 0.5].tolist():
        yield f"The catalogue lacks most of the subjects tagged {', '.join(lacking)}."
    if MOVED in left:
        yield f"Of those that are used, {MOVED}: {left[MOVED]:,}."
