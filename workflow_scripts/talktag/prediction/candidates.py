"""What a science team takes from predictions: subjects that probably lack a tag, and how often each is given."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from talktag.labels.matrix import indicator_matrix
from talktag.prediction.tagged import from_columns, long_form


def missing_tags(blocks: Iterable[pd.DataFrame], tags: Sequence[str], per_tag: int) -> pd.DataFrame:
    """The likeliest pairs of subject and tag that nobody made, and nobody denied. Only familiar subjects count."""
    best, lowest = None, np.zeros(len(tags))
    for rows in blocks:
        tagged = from_columns(rows)
        judged = indicator_matrix(rows["tags"], tags) | indicator_matrix(rows["denied"], tags)
        wanted = ~judged & tagged.familiar[:, None] & (tagged.probabilities >= lowest)
        pairs = long_form(rows["subject_id"].to_numpy(object), tags, tagged)[wanted.ravel()].drop(columns="familiar")
        ranked = pd.concat([best, pairs]).sort_values(
            ["probability", "subject_id", "tag"], ascending=[False, True, True]
        )
        best = ranked.groupby("tag").head(per_tag)
        kept = best.groupby("tag")["probability"]
        lowest = kept.min().where(kept.size() == per_tag).reindex(list(tags)).fillna(0).to_numpy()
    assert best is not None
    return best


def tag_rates(blocks: Iterable[pd.DataFrame], tags: Sequence[str]) -> pd.DataFrame:
    """Each tag's share of subjects: as volunteers gave it, and as predicted. Rows may carry a `weight`."""
    totals = np.zeros((3, len(tags) + 1))
    sizes = np.zeros((3, 1))
    for rows in blocks:
        weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
        discussed, predicted = rows["discussed"].to_numpy(), from_columns(rows).predicted
        given = indicator_matrix(rows["tags"], tags)
        for index, (flags, among) in enumerate(((given, discussed), (predicted, discussed), (predicted, ~discussed))):
            totals[index] += (weights * among) @ np.column_stack([flags, ~flags.any(axis=1)])
            sizes[index] += weights @ among
    rates = np.divide(totals, sizes, out=np.full(totals.shape, np.nan), where=sizes > 0)
    columns = ("forum_rate", "predicted_rate_discussed", "predicted_rate_undiscussed")
    return pd.DataFrame({"tag": [*tags, "(no tag)"]} | dict(zip(columns, rates, strict=True)))
