"""The logits of a classifier that reads two texts together."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from talktag.encoders.acceleration import freeze
from talktag.encoders.batches import run_batches, unpadded_batches
from talktag.encoders.hardware import Hardware
from talktag.encoders.loading import load_transformers, try_out
from talktag.encoders.tokens import load_tokenizer, window_length
from talktag.settings.inputs import Checkpoint

PAIRS_PER_BATCH = {"cpu": 16, "mps": 64, "cuda": 256}
LONGEST = 128


class PairEncoder:
    """An item is the two texts with a tab between."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.hardware = hardware
        self.model = load_transformers(checkpoint, "AutoModelForSequenceClassification")
        self.tokenizer = load_tokenizer(checkpoint)
        self.longest = window_length(self.model, self.tokenizer, LONGEST)
        try_out(checkpoint, "two texts", lambda: self.model(**self.tokenizer("a b", "c d", return_tensors="pt")).logits)
        freeze(self.model, hardware)

    def __call__(self, items: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
        first, second = map(list, zip(*(item.split("\t", 1) for item in items), strict=True))
        # A special token typed in a label is text; BART refuses a batch with uneven numbers of them.
        encoded = self.tokenizer(first, second, truncation=True, max_length=self.longest, split_special_tokens=True)
        names = list(encoded)

        def prepare(rows: list[int]) -> tuple[list[int], torch.Tensor]:
            return rows, torch.tensor([[encoded[name][row] for name in names] for row in rows])

        def forward(batch: torch.Tensor) -> torch.Tensor:
            return self.model(**dict(zip(names, batch.unbind(1), strict=True))).logits

        batches = unpadded_batches(encoded["input_ids"], lambda _: PAIRS_PER_BATCH[self.hardware.kind])
        return run_batches(batches, prepare, forward, self.hardware)
