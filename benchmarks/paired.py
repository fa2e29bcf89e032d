"""Scores and paired differences, on the same resamples of the same subjects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from talktag.evaluation.bootstrap import as_matrix, central, resampled
from talktag.labels.pairs import labels_in

METRICS = {"macro_f1": "macro-F1", "macro_average_precision": "macro-AP"}


def measured(subjects: pd.DataFrame, tags: Sequence[str], scores: pd.DataFrame) -> dict[str, np.ndarray]:
    """`subjects` are rows of a data set, and `scores` has a row for each of them and each tag."""
    probabilities, predicted = (
        as_matrix(scores, column, subjects["subject_id"], tags) for column in ("probability", "predicted")
    )
    found = resampled(labels_in(subjects), probabilities, predicted, pd.factorize(subjects["group"])[0], seed=0)
    return {title: found[metric] for metric, title in METRICS.items()}


def gain(first: np.ndarray, second: np.ndarray) -> str:
    low, high = central(first - second)
    return f"{first[0] - second[0]:+.3f} ({low:+.3f} to {high:+.3f})"
