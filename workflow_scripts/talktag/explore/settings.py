"""The index's files, and what it says of itself."""

import json
from pathlib import Path

from talktag.settings.fields import Kind
from talktag.settings.inputs import Checkpoint, InputSpec
from talktag.settings.records import Record

DESCRIPTION, SUBJECTS = "index.json", "subjects.parquet"
COMMENTS, PASSAGES, HASHTAGS = "comments.parquet", "passages.parquet", "hashtags.parquet"


def text_spec(checkpoint: Checkpoint) -> InputSpec:
    """As the tuned recipe's, so that the store has each line once for both."""
    return InputSpec(pooling="lines", checkpoint=checkpoint)


def is_resnet_18(checkpoint: Checkpoint) -> bool:
    """In timm's layout."""
    weights = Path(checkpoint.location, "model.safetensors").expanduser()
    described = json.loads(weights.with_name("config.json").read_bytes()) if weights.is_file() else {}
    return described.get("architecture") == "resnet18"


class Description(Record):
    kinds: dict[str, Kind] = {}
    text_encoder: Checkpoint | None = None  # None without a forum
    network: Checkpoint | None = None  # the images' encoder, if it is one that the explorer can fine-tune
    simulated: bool = False
