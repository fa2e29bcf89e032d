"""Models' score files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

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
