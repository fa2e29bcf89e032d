"""Vectors and features for candidate labels. Nothing here looks at a rating."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.embedder import Embedder
from talktag.embeddings.hardware import Hardware
from talktag.files.outputs import read_json
from talktag.images.manifest import inspect_images, require_most
from talktag.topics.rated import KINDS, Labels

# The paper's word2vec and doc2vec vectors are this wide.
WIDTH = 300


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def trigram_cosine(label: str, terms: str) -> float:
    first, second = (
        Counter(word[i : i + 3] for word in text.lower().split() for i in range(len(word) - 2))
        for text in (label, terms)
    )
    norms = np.linalg.norm([*first.values()]) * np.linalg.norm([*second.values()])
    return float(sum(count * second[trigram] for trigram, count in first.items()) / norms) if norms else 0.0


@dataclass(frozen=True)
class Describer:
    text_encoders: Sequence[Callable[[list[str]], np.ndarray]]
    image_encoder: Callable[[list[str], list[str]], np.ndarray] | None

    @classmethod
    def from_files(cls, texts: Sequence[str], image: str | None, hardware: Hardware, cache: Path) -> "Describer":
        def embedder(path: str, spec: dict[str, Any]) -> Embedder:
            return Embedder(Checkpoint(**read_json(path)), spec, hardware, cache)

        pictures = embedder(image, {"pooling": "logits", "view": {"background": "white"}}) if image else None
        return cls([embedder(path, {"pooling": "mean"}) for path in texts], pictures)

    def describe(self, table: pd.DataFrame) -> dict[str, Labels]:
        """Each kind's labels, without the pictures that cannot be read."""
        table = table.assign(row=np.arange(len(table)), topic=pd.factorize(table["terms"])[0])
        described = {}
        for kind, describe in zip(KINDS, (self._texts, self._pictures), strict=True):
            rows = table[(table["kind"] == kind) & ((table["path"] != "") | (kind == "text"))]
            if len(rows):
                label_vectors, caption_vectors, features, clues = describe(rows)
                arrays = (self._narrow(rows["terms"]), label_vectors, caption_vectors, features, clues)
                keys = (rows["row"].to_numpy(), rows["topic"].to_numpy(), rows["rating"].to_numpy(float))
                labels = Labels(*keys, *(array.astype(np.float32) for array in arrays))
                described[kind] = labels.take(~np.isnan(label_vectors[:, 0]))
        return described

    def _narrow(self, texts: pd.Series) -> np.ndarray:
        """Each encoder's vectors, side by side, at the paper's width by a fixed random projection."""
        parts = []
        for encode in self.text_encoders:
            vectors = unit(encode(texts.tolist()))
            projection, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(vectors.shape[1], WIDTH)))
            parts.append(unit(vectors @ projection))
        return np.hstack(parts)

    def _texts(self, rows: pd.DataFrame) -> tuple[np.ndarray, ...]:
        labels, terms = rows["label"].str.lower().tolist(), rows["terms"].tolist()
        words = [set(label.split()) or {""} for label in labels]
        overlap = np.array([len(own & set(each.split())) for own, each in zip(words, terms, strict=True)])
        length = np.array([len(own) for own in words])
        trigrams = [trigram_cosine(*pair) for pair in zip(labels, terms, strict=True)]
        pagerank = np.log(rows["pagerank"].astype(float) + 1e-12)
        features = np.column_stack([trigrams, pagerank.fillna(pagerank.min()).fillna(0), overlap, length])
        clues = [*features.T, overlap / length, np.log1p([len(label) for label in labels])]
        for encode in self.text_encoders:
            clues += _similarities(encode, labels, terms, rows["topic"].to_numpy())
        return (self._narrow(rows["label"].str.lower()), np.zeros((len(rows), 0)), features, np.column_stack(clues))

    def _pictures(self, rows: pd.DataFrame) -> tuple[np.ndarray, ...]:
        assert self.image_encoder
        manifest = inspect_images(rows["label"], rows["path"])
        require_most(manifest, "topic label")
        vectors = unit(self.image_encoder(manifest["path"].tolist(), manifest["digest"].tolist()))
        captions = self._narrow(rows["caption"]) if (rows["caption"] != "").any() else np.zeros((len(rows), 0))
        clues = _centrality(np.nan_to_num(vectors), rows["topic"].to_numpy())
        return vectors, captions, np.zeros((len(rows), 0)), np.column_stack(clues)


def _similarities(encode: Any, labels: list[str], terms: list[str], topics: np.ndarray) -> list[np.ndarray]:
    """A good label is near the topic as a whole, near all of its terms, and central among the candidates."""
    vectors = unit(encode(labels))
    vocabulary = sorted({term for each in terms for term in each.split()})
    of_term = dict(zip(vocabulary, unit(encode(vocabulary)), strict=True))
    per_term = []
    for vector, each in zip(vectors, terms, strict=True):
        near = np.array([of_term[term] for term in each.split()]) @ vector
        by_rank = np.average(near, weights=1 / np.arange(1, len(near) + 1))
        per_term.append((near.mean(), by_rank, near.min(), np.median(near), near.max()))
    return [(vectors * unit(encode(terms))).sum(axis=1), *np.transpose(per_term), *_centrality(vectors, topics)]


def _centrality(vectors: np.ndarray, topics: np.ndarray) -> list[np.ndarray]:
    typical, nearest = np.zeros(len(vectors)), np.zeros(len(vectors))
    for topic in np.unique(topics):
        rows = topics == topic
        near = vectors[rows] @ vectors[rows].T
        np.fill_diagonal(near, 0)
        typical[rows], nearest[rows] = near.sum(axis=1) / max(rows.sum() - 1, 1), near.max(axis=1)
    return [typical, nearest]
