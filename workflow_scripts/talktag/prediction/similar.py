"""The subjects most like given ones, for a morphology that has no tag yet."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from talktag.errors import InputError, sample
from talktag.models.examples import TEXT
from talktag.tagger import Tagger

COLUMNS = ["like", "subject_id", "similarity"]


def most_similar(tagger: Tagger, queries: pd.DataFrame, blocks: Iterable[pd.DataFrame], count: int) -> pd.DataFrame:
    """By the cosine of frozen vectors: of the images, or of the text if the subjects have no images."""
    if queries.empty:
        return pd.DataFrame(columns=COLUMNS)
    names = [name for name in tagger.images if f"path:{name}" in queries] or [TEXT]
    model = next(model for model in tagger.trained.models if names[0] in model.inputs)

    def directions(rows: pd.DataFrame, widths: list[int] | None = None) -> tuple[np.ndarray, np.ndarray, list[int]]:
        inputs = tagger.inputs(model, rows, names)
        widths = widths or inputs.widths(names)
        vectors = np.nan_to_num(inputs.joined(names, widths))
        return (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9), inputs.has_any(names), widths)

    wanted, usable, widths = directions(queries)
    if not usable.all():
        raise InputError(f"predict.like: subject {sample(queries['subject_id'][~usable])} has no {' or '.join(names)}.")
    best = None
    for rows in blocks:
        vectors, usable, _ = directions(rows, widths)
        pairs = pd.MultiIndex.from_product([queries["subject_id"], rows["subject_id"][usable]], names=COLUMNS[:2])
        found = pd.DataFrame({"similarity": (wanted @ vectors[usable].T).ravel()}, pairs).reset_index()
        found = pd.concat([best, found[found["like"] != found["subject_id"]]])
        best = found.sort_values(["like", "similarity"], ascending=[True, False]).groupby("like").head(count)
    return best
