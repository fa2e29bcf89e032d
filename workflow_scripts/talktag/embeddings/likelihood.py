"""How likely a language model finds an answer to a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from talktag.embeddings.acceleration import freeze
from talktag.embeddings.backbones import load_transformers
from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.hardware import Hardware, run_batches

PAIRS_PER_BATCH = {"cpu": 32, "mps": 64, "cuda": 256}
LONGEST = 128


class Likelihood:
    """An item is a prompt and an answer with a tab between. Its vector is the log-probability, in all and per token."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        from transformers import AutoTokenizer

        # T5's activations do not fit in float16.
        self.hardware = replace(hardware, dtype=torch.float32) if hardware.dtype == torch.float16 else hardware
        self.model = load_transformers(Path(checkpoint.location), "AutoModelForSeq2SeqLM")
        self.tokenizer = AutoTokenizer.from_pretrained(checkpoint.location)
        freeze(self.model, self.hardware)

    def __call__(self, items: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
        prompts, answers = (
            self.tokenizer(list(texts), truncation=True, max_length=LONGEST)["input_ids"]
            for texts in zip(*(item.split("\t", 1) for item in items), strict=True)
        )

        def shape(row: int) -> tuple[int, int]:
            return len(prompts[row]), len(answers[row])

        def prepare(rows: list[int]) -> tuple[list[int], torch.Tensor]:
            return rows, torch.tensor([[len(prompts[row]), *prompts[row], *answers[row]] for row in rows])

        step, order = PAIRS_PER_BATCH[self.hardware.device], sorted(range(len(items)), key=shape)
        alike = [list(rows) for _, rows in groupby(order, shape)]
        batches = (rows[start : start + step] for rows in alike for start in range(0, len(rows), step))
        return run_batches(batches, prepare, self._score, self.hardware)

    def _score(self, batch: torch.Tensor) -> torch.Tensor:
        prompts, answers = batch[:, 1:].tensor_split([int(batch[0, 0])], dim=1)
        distinct, which = prompts.unique(dim=0, return_inverse=True)
        read = self.model.get_encoder()(input_ids=distinct).last_hidden_state[which]
        so_far = self.model.prepare_decoder_input_ids_from_labels(answers)
        logits = self.model(encoder_outputs=(read,), decoder_input_ids=so_far, use_cache=False).logits
        each = logits.float().log_softmax(-1).gather(2, answers[..., None])[..., 0]
        return torch.stack([each.sum(1), each.mean(1)], dim=1)
