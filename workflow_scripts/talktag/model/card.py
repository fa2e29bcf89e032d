"""A model's card, in the form that the Hugging Face hub shows. It quotes nobody, and names no file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from talktag.errors import InputError
from talktag.images.sizes import in_words
from talktag.model.description import CARD, Description, ModelEntry, read_description
from talktag.settings.inputs import TEXT

FEW_POSITIVES = 30


def card_of(described: Description) -> str:
    tags = list(map(_plain, described.targets))
    parts = [
        "---\nlibrary_name: talktag\n---",
        f"# A talktag model for {', '.join(tags)}",
        *["**It learned from simulated data, and gives no scientific result.**"] * described.simulated,
        '```python\nimport talktag\n\ntagger = talktag.Tagger.load("the folder or hub name of this model")\n```',
        "## What it takes",
        "\n".join(_inputs(described)),
        *(part for model in described.models for part in _scores(model)),
        "## Limits",
        "\n".join(f"- {limit}" for limit in _limits(described)),
    ]
    return "\n\n".join(parts) + "\n"


def is_as_written(folder: Path) -> bool:
    with suppress(InputError, OSError):
        return (folder / CARD).read_bytes() == card_of(read_description(folder)).encode()
    return False


def _plain(name: str) -> str:
    """A tag is a user's text, and must not become a link or HTML."""
    return re.sub(r"[^\w -]", lambda mark: f"&#{ord(mark[0])};", name)


def _inputs(described: Description) -> Iterator[str]:
    for name, kind in described.images.items():
        field = f"{in_words(described.fields[name])} wide" if name in described.fields else "of no known field of view"
        yield f"- The {kind} image `{name}`, {field}."
    if any(TEXT in model.inputs for model in described.models):
        yield "- Comments, in English."
    names = {each.name if each.revision else "a local encoder" for each in described.checkpoints() if each}
    yield f"- It builds on {', '.join(sorted(names)) or 'no encoder'}."


def _scores(model: ModelEntry) -> Iterator[str]:
    yield f"## From {' and '.join(model.inputs)}, by the `{model.recipe}` recipe"
    if not model.scores:
        yield "Its scores were not recorded."
        return
    yield (
        "These are the subjects that it learned from, each scored by a fit that left it out. The thresholds were "
        "chosen on the same scores, so precision and recall are a little optimistic."
    )
    if any(each.learner == "distilled" for each in model.learners):
        yield "Those fits are its teachers. It is one network that learned their answers, and may score a little lower."
    rows = (
        f"| {_plain(tag)} | {own.known:,} | {own.positives:,} | {model.thresholds[tag]:.2f} | {own.precision:.2f} "
        f"| {own.recall:.2f} | {own.average_precision:.2f} |"
        for tag, own in model.scores.items()
    )
    header = "| Tag | Labelled | With the tag | Threshold | Precision | Recall | Average precision |"
    yield "\n".join([header, "|---" * 7 + "|", *rows])


def _limits(described: Description) -> Iterator[str]:
    yield "The scores measure agreement with its labels, on subjects like those that it learned from."
    if described.images:
        yield "It does not carry over to another survey, resolution or kind of picture. Train on your own instead."
        if not any(model.familiarity for model in described.models):
            yield "It cannot tell an unfamiliar image, and will tag anything."
    if rare := [tag for tag, own in described.models[0].scores.items() if own.positives < FEW_POSITIVES]:
        yield f"It saw under {FEW_POSITIVES} examples of {', '.join(map(_plain, rare))}, so those scores are rough."
    yield "To state a sample's purity, check a random draw from it."
