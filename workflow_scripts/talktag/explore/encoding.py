"""Frozen vectors for every subject, a block at a time. How images are viewed goes by their pixels, never a label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from heapq import nsmallest
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import torch

from talktag.encoders.embedder import Embedder
from talktag.encoders.image_encoder import ImageEncoder
from talktag.explore.settings import text_spec
from talktag.explore.vectors import VECTOR, as_cells
from talktag.images.lists import Entry, as_json, check_images
from talktag.images.preprocessing import turned, typical_of
from talktag.images.refs import Images, Located
from talktag.machine.checkpoints import verified
from talktag.machine.digests import text_digest
from talktag.machine.hardware import Hardware
from talktag.settings.fields import Kind
from talktag.settings.inputs import TEXT, Checkpoint, InputSpec, Preprocessing

PICTURE = Preprocessing(size=160, background="white", repair=False)
# For a source in a field of empty sky. A radio map is cut at its own noise, so that brightness counts for little.
IN_A_FIELD = {
    "radio": Preprocessing(size=128, zoom=0.4, clip_noise=True, power=0.5),
    "sky": Preprocessing(size=128, zoom=0.4),
}
CLOSE_UP = Preprocessing(size=128)
SAMPLE = 300
TURNS = 4


def sample_images(listed: Iterable[Entry]) -> Images:
    """By a hash of the id, so that every shard takes the same, and it hardly changes when the catalogue grows."""
    sample = defaultdict(list)
    for _, own in nsmallest(SAMPLE, listed, key=lambda entry: crc32(entry[0].encode())):
        for name, located in own.items():
            sample[name].append(located)
    return sample


def view(kind: Kind, sample: Sequence[Located]) -> Preprocessing:
    if kind == "picture":
        return PICTURE
    return IN_A_FIELD[kind] if typical_of(check_images(sample)).in_a_field else CLOSE_UP


class TurningEmbedder(Embedder):
    """An image's vector is the mean over its turns, since the sky has no way up."""

    def _namespace(self) -> str:
        return text_digest(f"{super()._namespace()} mean of {TURNS} turns")[:24]

    @cached_property
    def _encoder(self) -> ImageEncoder:
        assert self.spec.preprocessing
        encoder = ImageEncoder(verified(self.checkpoint), self.hardware, self.spec.preprocessing, self.spec.pooling)
        upright = encoder.backbone.features

        def features(images: torch.Tensor) -> torch.Tensor:
            turns = (turned(images, turn).contiguous(memory_format=torch.channels_last) for turn in range(TURNS))
            return torch.stack([upright(each).float() for each in turns]).mean(0)

        encoder.backbone.features = features  # type: ignore[method-assign]
        return encoder


class SubjectEncoder:
    """By their images or, in a data set that has none, by their comments."""

    def __init__(
        self, checkpoint: Checkpoint, kinds: Mapping[str, Kind], sample: Images, hardware: Hardware, cache: Path
    ) -> None:
        self.threads = hardware.threads
        self.embedders = {} if kinds else {TEXT: Embedder(text_spec(checkpoint), hardware, cache)}
        for name, kind in kinds.items():
            spec = InputSpec(pooling="mean", kind=kind, preprocessing=view(kind, sample[name]), checkpoint=checkpoint)
            self.embedders[name] = (Embedder if kind == "picture" else TurningEmbedder)(spec, hardware, cache)

    def __call__(self, rows: pd.DataFrame, images: Images) -> pd.DataFrame:
        checked, vectors = {}, {}
        for name, listed in images.items():
            checked[name], vectors[name] = self._encode(name, listed)
        if not images:
            vectors[TEXT] = self.embedders[TEXT](rows["text"].tolist())
            vectors[TEXT][rows["text"].to_numpy() == ""] = np.nan
        return rows[["subject_id", "ra", "dec"]].assign(
            images=[as_json({name: each[row] for name, each in checked.items()}) for row in range(len(rows))],
            **{f"{VECTOR}_{name}": as_cells(each) for name, each in vectors.items()},
        )

    def _encode(self, name: str, images: Sequence[Located]) -> tuple[list[Located], np.ndarray]:
        """File by file, so that the cutouts of one mosaic are read together."""
        order = sorted(range(len(images)), key=lambda row: images[row].path)
        checked = check_images([images[row] for row in order], self.threads)
        back = np.argsort(order)
        return [checked[place] for place in back], self.embedders[name](checked)[back]
