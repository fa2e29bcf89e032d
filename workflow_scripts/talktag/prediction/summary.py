"""What to tell people about a tagged survey, a sentence a line."""

from collections import Counter
from collections.abc import Sequence
from math import isclose

import numpy as np
import pandas as pd

from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageSource
from talktag.models.description import Description
from talktag.prediction.given_model import image_names
from talktag.prediction.tagged import NO_MODEL, from_columns
from talktag.settings.fields import Kind
from talktag.settings.sizes import degrees, in_words

# Of its own survey's subjects, a model finds a few in a hundred unfamiliar.
MOST_UNFAMILIAR = 0.3
# A reason may name its own file, so that no two are alike.
REASONS_COUNTED, REASONS_SHOWN = 1000, 3


class Summary:
    def __init__(self, tags: Sequence[str]) -> None:
        self.tags, self.given = tags, np.zeros(len(tags), int)
        self.subjects = self.scored = self.unfamiliar = self.tagged = self.problems = 0
        self.reasons, self.models, self.judged = Counter[str](), set[str](), True

    def add(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Counts a shard's rows, and hands them on."""
        predicted, scored = from_columns(rows).predicted, rows["model"] != NO_MODEL[1]
        self.subjects += len(rows)
        self.scored += int(scored.sum())
        self.unfamiliar += int((scored & ~rows["familiar"]).sum())
        self.tagged += int(predicted.any(axis=1).sum())
        self.given += predicted.sum(axis=0)
        self.judged &= bool(rows["judged"].all())
        self.models.update((rows["recipe"] + " " + rows["model"])[scored].unique())
        reasons = rows["problem"][rows["problem"] != ""]
        self.problems += len(reasons)
        self.reasons = Counter(dict((self.reasons + Counter(reasons.tolist())).most_common(REASONS_COUNTED)))
        return rows

    def lines(self) -> list[str]:
        lines = [f"Subjects scored: {self.scored:,} of {self.subjects:,}, of which {self.tagged:,} got a tag."]
        if self.scored:
            counts = (f"{tag} {count:,}" for tag, count in zip(self.tags, self.given, strict=True))
            lines.append(f"Predicted tags: {', '.join(counts)}.")
        if self.problems:
            commonest = self.reasons.most_common(REASONS_SHOWN)
            if others := self.problems - sum(count for _, count in commonest):
                commonest.append(("other reasons", others))
            reasons = "; ".join(f"{reason} ({count:,})" for reason, count in commonest)
            lines.append(f"Subjects with an image that could not be used: {self.problems:,}, for {reasons}.")
        if self.scored and not self.judged:
            lines.append("This model cannot tell an unfamiliar image, so all pass as familiar; one trained anew can.")
        elif self.scored:
            share = self.unfamiliar / self.scored
            lines.append(f"Unfamiliar to the model, and so given no tag: {self.unfamiliar:,} ({share:.1%}).")
            if share > MOST_UNFAMILIAR:
                lines.append(
                    "With so many unfamiliar, the model does not fit this data: check the kind of image and its "
                    "field of view, or train on subjects of this survey."
                )
        return lines


def model_images(described: Description) -> dict[str, Kind]:
    return {name: spec.kind for model in described.models for name, spec in model.inputs.items() if spec.kind}


def overruled_sizes(described: Description, images: Sequence[ImageSource]) -> list[str]:
    names = image_names(model_images(described), {image.name: image.kind for image in images})
    return [
        f"The {image.name} cutouts are {in_words(field)} wide, as in the model's training, and not of the size given."
        for image in images
        if isinstance(image, Mosaics)
        and (field := described.fields.get(names.get(image.name, "")))
        and not (isinstance(image.size, str) and isclose(degrees(image.size), field, rel_tol=1e-3))
    ]
