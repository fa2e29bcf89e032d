"""Vectors for texts, and the logits of a classifier that reads two together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from talktag.encoders.loading import (
    alike,
    finish_first_token_only,
    freeze,
    load_transformers,
    refusal,
    refusing,
    try_out,
)
from talktag.machine.batches import run_batches, unpadded_batches
from talktag.machine.hardware import Hardware
from talktag.settings.inputs import Checkpoint

TOKENS_PER_BATCH = {"cpu": 512, "mps": 8192, "cuda": 32768}
LONGEST_WINDOW = 512
TEXTS_PER_ROUND = 20_000
PAIRS_PER_BATCH = {"cpu": 16, "mps": 64, "cuda": 256}
LONGEST_PAIR = 128


class TextEncoder:
    """`first` pools the first token of the first window, as the paper does; `mean`, every token of the text.

    `lines` is given single lines. It adds up their windows' directions, and appends how many those are.
    """

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, pooling: str) -> None:
        self.hardware, self.pooling = hardware, pooling
        model = load_transformers(checkpoint)
        if model.main_input_name != "input_ids":
            raise refusal(checkpoint, "does not take text")
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        tokenizer = load_tokenizer(checkpoint)
        with refusing(checkpoint, "does not take plain text"):
            self.windows = Windows(tokenizer, window_length(self.model, tokenizer, LONGEST_WINDOW))
        self._try_out(checkpoint, sorted(set(range(tokenizer.vocab_size)) - set(tokenizer.all_special_ids)))
        freeze(self.model, hardware)
        if pooling == "first":
            finish_first_token_only(self.model, model.config.model_type)

    @torch.no_grad()
    def _try_out(self, checkpoint: Checkpoint, words: list[int]) -> None:
        def encode(tokens: list[int]) -> torch.Tensor:
            return self._pool(torch.tensor([self.windows.framed(tokens)]))

        try_out(checkpoint, "plain text", lambda: encode(np.resize(words[::-1], self.windows.room).tolist()))
        try_out(checkpoint, "an empty text", lambda: encode([]))
        if self.pooling == "first" and alike(encode(words[:1] * 8), encode(words[:1] + words[-1:] * 7)):
            raise refusal(checkpoint, "reads only forwards, so its first token, which this recipe uses, sees no text")

    def __call__(self, texts: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Row numbers with their vectors, in no set order."""
        for start in range(0, len(texts), TEXTS_PER_ROUND):
            for row, vector in self._encode(list(texts[start : start + TEXTS_PER_ROUND])):
                yield [start + row], vector[None]

    def _encode(self, texts: list[str]) -> Iterator[tuple[int, np.ndarray]]:
        kept = [own[:1] if self.pooling == "first" else own for own in self.windows(texts)]
        windows = [window for own in kept for window in own]
        owners = [row for row, own in enumerate(kept) for _ in own]
        done: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)

        def prepare(batch: list[int]) -> tuple[list[int], torch.Tensor]:
            return batch, torch.tensor([windows[index] for index in batch])

        batches = unpadded_batches(windows, lambda length: max(1, TOKENS_PER_BATCH[self.hardware.kind] // length))
        for batch, vectors in run_batches(batches, prepare, self._pool, self.hardware):
            for index, vector in zip(batch, vectors, strict=True):
                row = owners[index]
                done[row].append((len(windows[index]), vector))
                if len(done[row]) == len(kept[row]):
                    lengths, parts = zip(*done.pop(row), strict=True)
                    if self.pooling == "lines":
                        directions = np.sum([part / (np.linalg.norm(part) or 1) for part in parts], axis=0)
                        yield row, np.append(directions, np.float32(len(parts)))
                    else:
                        yield row, np.average(parts, axis=0, weights=lengths).astype(np.float32)

    def _pool(self, tokens: torch.Tensor) -> torch.Tensor:
        states = self.model(input_ids=tokens).last_hidden_state
        return states[:, 0] if self.pooling == "first" else states.float().mean(1)


class PairEncoder:
    """An item is the two texts with a tab between."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.hardware = hardware
        self.model = load_transformers(checkpoint, "AutoModelForSequenceClassification")
        self.tokenizer = load_tokenizer(checkpoint)
        self.longest = window_length(self.model, self.tokenizer, LONGEST_PAIR)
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


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    from transformers import AutoTokenizer

    with refusing(checkpoint, "has no tokenizer that can be loaded"):
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.location, trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise refusal(checkpoint, "lacks its tokenizer's vocabulary")
    return tokenizer


def window_length(model: Any, tokenizer: Any, at_most: int) -> int:
    lengths = [at_most, tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", None)]
    for name, layer in model.named_modules():
        # RoBERTa and its kin number their positions from after the padding token.
        if name.endswith("position_embeddings") and getattr(layer, "padding_idx", None) is not None:
            lengths.append(len(layer.weight) - layer.padding_idx - 1)
    return int(min(length for length in lengths if length and length > 0))


class Windows:
    """Cuts texts into runs of tokens, each between the special tokens. Only some tokenizers can do so themselves."""

    def __init__(self, tokenizer: Any, length: int) -> None:
        self.tokenizer = tokenizer
        (bare,), framed = self._tokens(["a"]), tokenizer("a")["input_ids"]
        start = next(start for start in range(len(framed)) if framed[start : start + len(bare)] == bare)
        self.before, self.after = framed[:start], framed[start + len(bare) :]
        self.room = length - len(self.before) - len(self.after)

    def __call__(self, texts: list[str]) -> list[list[list[int]]]:
        """Each text's windows, of which there is at least one."""
        return [
            [self.framed(tokens[start : start + self.room]) for start in range(0, len(tokens) or 1, self.room)]
            for tokens in self._tokens(texts)
        ]

    def framed(self, tokens: list[int]) -> list[int]:
        # A tokenizer that adds no special tokens gives nothing for the empty text.
        return [*self.before, *tokens, *self.after] or [self.tokenizer.eos_token_id or 0]

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
