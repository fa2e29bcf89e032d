"""Test-split results with 95% bootstrap intervals. Every model is measured on the same resamples."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from talktag.evaluation.metrics import PER_TAG, SUMMARY, measure
from talktag.labels.matrix import Labels
from talktag.labels.pairs import labels_in

ModelKey = tuple[str, str]  # recipe, model


def read_test_scores(paths: Iterable[str]) -> dict[ModelKey, pd.DataFrame]:
    """From files named <recipe>/<model>.parquet."""
    return {
        (path.parent.name, path.stem): pd.read_parquet(path, filters=[("split", "==", "test")])
        for path in map(Path, paths)
    }


def as_matrix(scores: pd.DataFrame, column: str, subject_ids: pd.Series, tags: Sequence[str]) -> np.ndarray:
    return scores.pivot(index="subject_id", columns="tag", values=column).loc[subject_ids, list(tags)].to_numpy()


def richest(models: Sequence[ModelKey]) -> dict[str, str]:
    """For each recipe, the model with the most inputs. Headlines use it, so that no test score picks them."""
    return {recipe: name for name in ("text", "image", "multimodal") for recipe, model in models if model == name}


RESAMPLES = 1000
RESAMPLES_AT_ONCE = 100
# Below this, resamples are too much alike for their spread to settle a question.
FEWEST_TO_TELL = 20


@dataclass(frozen=True)
class Results:
    per_tag: pd.DataFrame
    summary: pd.DataFrame
    comparisons: pd.DataFrame


def evaluate(dataset: pd.DataFrame, tags: Sequence[str], scores: Mapping[ModelKey, pd.DataFrame], seed: int) -> Results:
    test = dataset[dataset["split"] == "test"]
    labels = labels_in(test)
    groups = pd.factorize(test["group"])[0]
    per_tag, summary, measured = [], [], {}
    for key, table in scores.items():
        matrices = [as_matrix(table, column, test["subject_id"], tags) for column in ("probability", "predicted")]
        values = measured[key] = resampled(labels, matrices[0], matrices[1], groups, seed)
        model = {"recipe": key[0], "model": key[1]}
        predicted = matrices[1] & labels.known
        support = labels.true.sum(axis=0)
        behind = {"precision": predicted.sum(axis=0), "f1": (predicted | labels.true).sum(axis=0)}
        columns = {name: values[name][0] for name in PER_TAG}
        for name in PER_TAG:
            columns[f"{name}_low"], columns[f"{name}_high"] = _interval(values[name], behind.get(name, support))
        counts = {"found": (predicted & labels.true).sum(axis=0), "predicted": predicted.sum(axis=0)}
        per_tag.append(pd.DataFrame(model | {"tag": tags, "support": support} | columns | counts))
        for name in SUMMARY:
            ends = _interval(values[name], len(test), (1, len(tags)) if name == "coverage_error" else (0, 1))
            summary.append((*key, name, values[name][0], *map(float, ends), int((support > 0).sum()), len(test)))

    comparisons = []
    for question, first, second in _questions(list(scores)):
        for metric in ("macro_f1", "macro_average_precision"):
            gains = measured[first][metric] - measured[second][metric]
            low, high = map(float, central(gains))
            if (sources := groups.max() + 1) < FEWEST_TO_TELL:
                answer = (
                    "cannot tell",
                    f"there are only {sources} distinct test subjects, and it takes {FEWEST_TO_TELL}",
                )
            else:
                answer = (
                    ("yes", "")
                    if low > 0
                    else ("no", "")
                    if high < 0
                    else ("cannot tell", "the interval includes zero")
                )
            comparisons.append((question, *first, *second, metric, gains[0], low, high, *answer))
    names = ["question", "recipe", "model", "against_recipe", "against_model", "metric", "difference", "low", "high"]
    return Results(
        pd.concat(per_tag),
        pd.DataFrame(summary, columns=["recipe", "model", "metric", "value", "low", "high", "tags", "subjects"]),
        pd.DataFrame(comparisons, columns=[*names, "answer", "reason"]),
    )


def resampled(
    labels: Labels, probabilities: np.ndarray, predicted: np.ndarray, groups: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each metric of the subjects themselves, and then of each resample. `groups` are numbered from 0."""
    blocks = [measure(labels, probabilities, predicted, weights) for weights in _weights(groups, seed)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _weights(groups: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """The test split itself, then resamples. Subjects that share an image are drawn together."""
    yield np.ones((1, len(groups)))
    generator, count = np.random.default_rng(seed), groups.max() + 1
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        yield generator.multinomial(count, np.full(count, 1 / count), RESAMPLES_AT_ONCE)[:, groups].astype(float)


def central(values: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # a tag with no positives is all NaN
        return np.nanpercentile(values[1:], [2.5, 97.5], axis=0)


def _interval(
    values: np.ndarray, subjects: np.ndarray | int, span: tuple[int, int] = (0, 1)
) -> tuple[np.ndarray, np.ndarray]:
    """Resamples hold no kind of subject that the test split lacks, so two right out of two would give 1 to 1.

    A kind that none of n subjects shows may still make up Wilson's z² / (n + z²) of all, at either end of the span.
    """
    low, high = central(values)
    unseen = 1.96**2 / (subjects + 1.96**2)
    return np.minimum(low, values[0] + unseen * (span[0] - values[0])), np.maximum(
        high, values[0] + unseen * (span[1] - values[0])
    )


def _questions(models: list[ModelKey]) -> Iterator[tuple[str, ModelKey, ModelKey]]:
    for recipe, model in models:
        if model == "multimodal":
            yield "does text help", (recipe, model), (recipe, "image")
        if recipe == "tuned" and ("paper", model) in models:
            yield "does tuned beat paper", (recipe, model), ("paper", model)
