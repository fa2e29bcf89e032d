"""The index's files, and what it says of itself."""

from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint, InputSpec
from talktag.settings.records import Record

DESCRIPTION, SUBJECTS = "index.json", "subjects.parquet"
COMMENTS, PASSAGES, HASHTAGS = "comments.parquet", "passages.parquet", "hashtags.parquet"


def text_spec(checkpoint: Checkpoint) -> InputSpec:
    return InputSpec(pooling="mean", checkpoint=checkpoint)


class Description(Record):
    kinds: dict[str, Kind] = {}
    text_encoder: Checkpoint | None = None  # None without a forum
    simulated: bool = False
