"""How the index sees subjects and comments, and what it says of itself."""

from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint, InputSpec, Preprocessing
from talktag.settings.records import Record

DESCRIPTION, SUBJECTS = "index.json", "subjects.parquet"
COMMENTS, PASSAGES, HASHTAGS = "comments.parquet", "passages.parquet", "hashtags.parquet"

# Nothing here depends on the survey: a radio map is cut at its own noise, and every image is scaled to its own peak.
IMAGES: dict[Kind, Preprocessing] = {
    "radio": Preprocessing(size=128, zoom=0.4, clip_noise=True, power=0.5),
    "sky": Preprocessing(size=128, zoom=0.4),
    "picture": Preprocessing(size=160, background="white", repair=False),
}


def input_spec(checkpoint: Checkpoint, kind: Kind | None = None) -> InputSpec:
    """For an image of that kind, or for text."""
    return InputSpec(pooling="mean", kind=kind, preprocessing=IMAGES[kind] if kind else None, checkpoint=checkpoint)


class Description(Record):
    kinds: dict[str, Kind] = {}
    text_encoder: Checkpoint | None = None  # None without a forum
    simulated: bool = False
