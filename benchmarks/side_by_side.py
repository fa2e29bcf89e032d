"""Timing rivals in turn on the same inputs. It needs nothing installed but the encoders' own libraries."""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "workflow_scripts"))

from talktag.encoders.embedder import Embedder
from talktag.images.lists import check_images
from talktag.images.refs import ImageFile
from talktag.machine.hardware import Hardware
from talktag.machine.store import Store
from talktag.settings.inputs import InputSpec

Rival = Callable[[Sequence[str]], np.ndarray]
PLAIN_BATCH = 16


def talktag(spec: InputSpec, hardware: Hardware) -> Rival:
    """Everything that a job does once its model is loaded, with an empty store each time."""
    embedder = Embedder(spec, hardware, None)

    def embed(items: Sequence[str]) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            embedder.store = Store(Path(folder))
            return embedder(check_images(map(ImageFile, items), hardware.threads) if spec.preprocessing else items)

    return embed


def plain_loop(folder: str, forward: Callable[[torch.Tensor], np.ndarray]) -> Rival:
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(folder)

    def embed(paths: Sequence[str]) -> np.ndarray:
        batches = (paths[start : start + PLAIN_BATCH] for start in range(0, len(paths), PLAIN_BATCH))
        pixels = (processor([Image.open(p).convert("RGB") for p in batch], return_tensors="pt") for batch in batches)
        with torch.inference_mode():
            return np.concatenate([forward(batch["pixel_values"]) for batch in pixels])

    return embed


def race(rivals: dict[str, Rival], items: Sequence[str], rounds: int) -> dict[str, float]:
    """Items a second, best of `rounds`. Vectors must agree with those of the first rival."""
    seconds, vectors = dict.fromkeys(rivals, np.inf), {}
    for rival in rivals.values():
        rival(items[:PLAIN_BATCH])
    for _ in range(rounds):
        for name, rival in rivals.items():
            start = time.perf_counter()
            found = rival(items)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
            vectors[name] = found / np.linalg.norm(found, axis=1, keepdims=True)
    first = next(iter(rivals))
    cosines = {name: (vectors[name] * vectors[first]).sum(axis=1).min() for name in rivals}
    for name in rivals:
        speed = f"{len(items) / seconds[name]:8.1f} a second {seconds[first] / seconds[name]:6.2f} times"
        print(f"{name:28}{speed}   lowest cosine {cosines[name]:.6f}", flush=True)
    if wrong := [name for name in rivals if not cosines[name] >= (0.999 if "float16" in name else 0.9999)]:
        sys.exit(f"The vectors of {', '.join(wrong)} disagree with those of {first}.")
    return {name: len(items) / seconds[name] for name in rivals}


def name_of(hardware: Hardware) -> str:
    return f"talktag, {str(hardware.dtype).removeprefix('torch.')}"
