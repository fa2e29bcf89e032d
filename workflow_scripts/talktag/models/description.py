"""The JSON half of a model's folder, which can be read without loading any learner."""

import json
from pathlib import Path
from typing import Any

from talktag.errors import InputError

FORMAT = 1
LEARNERS = ("network", "chains", "linear", "words", "keywords", "fine_tuned")
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


def read_description(folder: Path) -> dict[str, Any]:
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version = description["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: has no readable {DESCRIPTION}. Name a trained model's folder.") from error
    if version != FORMAT:
        raise InputError(f"{folder}: is a model of format {version}, and this talktag reads {FORMAT}. Upgrade talktag.")
    return description
