"""What to tell people about a tagged survey: a sentence a line, and the cards of a table's header."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from talktag.files.topcat import Card
from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageSource
from talktag.images.repair import is_near
from talktag.images.sizes import degrees, in_words
from talktag.machine.installation import package_versions
from talktag.model.description import Description, image_names
from talktag.model.predictions import NO_MODEL, Predictions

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
        predicted, scored = Predictions.from_table(rows).predicted, rows["model"] != NO_MODEL[1]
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


def other_sizes(described: Description, images: Sequence[ImageSource]) -> list[str]:
    names = image_names(described.images, {image.name: image.kind for image in images})
    return [
        f"The {image.name} cutouts have the size given, and those that the model learned from were {in_words(field)}."
        for image in images
        if isinstance(image, Mosaics)
        and (field := described.fields.get(names.get(image.name, "")))
        and not (isinstance(image.size, str) and is_near(degrees(image.size), field))
    ]


def provenance(described: Description) -> Iterator[Card]:
    """What a header says of the model."""
    yield "WEIGHTS", described.weights_sha256[:16], "start of the SHA-256 of the model's weights"
    for number, tag in enumerate(described.targets, 1):
        yield f"TAG{number}", tag, f"tag {number}"
    for index, model in enumerate(described.models, 1):
        yield f"MODEL{index}", f"{model.recipe} {model.name}", f"recipe and name of model {index}"
        for number, tag in enumerate(described.targets, 1):
            yield f"THR{index}_{number}", model.thresholds[tag], f"threshold of model {index}, tag {number}"
    yield "TRAINED", ", ".join(map(" ".join, described.versions.items())), "versions in training"
    yield "TAGGED", ", ".join(map(" ".join, package_versions().items())), "versions in tagging"
