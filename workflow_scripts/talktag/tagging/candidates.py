"""What a science team takes from predictions: subjects that probably lack a tag, look-alikes, and each tag's rate."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from talktag.encoders.vectors import unit
from talktag.errors import InputError, sample
from talktag.labels.matrix import indicator_matrix
from talktag.learners.subjects import Subjects
from talktag.model.predictions import Predictions
from talktag.settings.inputs import TEXT

if TYPE_CHECKING:
    from talktag.tagging.tagger import Tagger

SIMILAR = ["like", "subject_id", "similarity"]
# Below this, volunteers would look at more than ten subjects for each find.
WORTH_A_LOOK = 0.1


def missing_tags(blocks: Iterable[pd.DataFrame], tags: Sequence[str], per_tag: int) -> pd.DataFrame:
    """The likeliest pairs of subject and tag that nobody made, and nobody denied. Only familiar subjects count."""
    best, lowest = None, np.zeros(len(tags))
    for rows in blocks:
        tagged = Predictions.from_table(rows)
        judged = indicator_matrix(rows["tags"], tags) | indicator_matrix(rows["denied"], tags)
        wanted = ~judged & tagged.familiar[:, None] & (tagged.probabilities >= lowest)
        pairs = tagged.long_form(tags)[wanted.ravel()].drop(columns="familiar")
        ranked = pd.concat([best, pairs]).sort_values(
            ["probability", "subject_id", "tag"], ascending=[False, True, True]
        )
        best = ranked.groupby("tag").head(per_tag)
        kept = best.groupby("tag")["probability"]
        lowest = kept.min().where(kept.size() == per_tag).reindex(list(tags)).fillna(0).to_numpy()
    assert best is not None
    return best


def worth_a_look(missing: pd.DataFrame, tag: str) -> pd.Series:
    """Of the `missing` tags, the subjects that the model gives this one, or a fair chance of it."""
    likely = missing["predicted"] | (missing["probability"] >= WORTH_A_LOOK)
    return missing["subject_id"][likely & (missing["tag"] == tag)]


def tag_rates(blocks: Iterable[pd.DataFrame], tags: Sequence[str]) -> pd.DataFrame:
    """Each tag's share of subjects: as volunteers gave it, and as predicted. Rows may carry a `weight`."""
    totals = np.zeros((3, len(tags) + 1))
    sizes = np.zeros((3, 1))
    for rows in blocks:
        weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
        discussed, predicted = rows["discussed"].to_numpy(), Predictions.from_table(rows).predicted
        given = indicator_matrix(rows["tags"], tags)
        for index, (flags, among) in enumerate(((given, discussed), (predicted, discussed), (predicted, ~discussed))):
            totals[index] += (weights * among) @ np.column_stack([flags, ~flags.any(axis=1)])
            sizes[index] += weights @ among
    rates = np.divide(totals, sizes, out=np.full(totals.shape, np.nan), where=sizes > 0)
    columns = ("forum_rate", "predicted_rate_discussed", "predicted_rate_undiscussed")
    return pd.DataFrame({"tag": [*tags, "(no tag)"]} | dict(zip(columns, rates, strict=True)))


def most_similar(tagger: "Tagger", queries: Subjects, blocks: Iterable[Subjects], count: int) -> pd.DataFrame:
    """By the cosine of frozen vectors: of the images, or of the text if the subjects have no images."""
    if not len(queries):
        return pd.DataFrame(columns=SIMILAR)
    names = [name for name in tagger.images if name in queries.images] or [TEXT]
    model = next(model for model in tagger.trained.models if names[0] in model.inputs)

    def encoded(subjects: Subjects) -> Subjects:
        return tagger.encoding.encoded(model.info, tagger.encoding.prepared(model.info, subjects), names)

    asked = encoded(queries)
    if not (usable := asked.has_any(names)).all():
        raise InputError(f"predict.like: subject {sample(queries.ids[~usable])} has no {' or '.join(names)}.")
    names = [name for name in names if asked.has(name).any()]

    def directions(inputs: Subjects) -> np.ndarray:
        return unit(np.nan_to_num(inputs.joined(names, asked.widths(names))))

    wanted, best = directions(asked), pd.DataFrame(columns=SIMILAR).astype({"similarity": float})
    for subjects in blocks:
        inputs = encoded(subjects)
        usable = inputs.has_any(names)
        pairs = pd.MultiIndex.from_product([queries.ids.tolist(), subjects.ids[usable].tolist()], names=SIMILAR[:2])
        cosines = wanted @ directions(inputs)[usable].T
        found = pd.DataFrame({"similarity": cosines.ravel()}, pairs).reset_index()
        found = pd.concat([best, found[found["like"] != found["subject_id"]]])
        best = found.sort_values(["like", "similarity"], ascending=[True, False]).groupby("like").head(count)
    return best
