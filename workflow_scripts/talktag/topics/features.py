"""Vectors and features for candidate labels: the paper's, and more for the tuned rater. None looks at a rating."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from talktag.encoders.embedder import Embedder
from talktag.encoders.vectors import unit
from talktag.images.lists import check_images, require_most
from talktag.images.refs import ImageRef
from talktag.machine.checkpoints import read_checkpoint
from talktag.machine.hardware import Hardware
from talktag.settings.inputs import InputSpec, Pooling, Preprocessing
from talktag.settings.sections import TopicEncoderFiles
from talktag.topics.ratings import KINDS, Candidates

# The paper's word2vec and doc2vec vectors are this wide.
WIDTH = 300

Encoder = Callable[[list[str]], np.ndarray]

# Candidates that are this much less similar to the topic count e times less.
TEMPERATURE = 0.1


@dataclass(frozen=True)
class Describer:
    text_encoders: Sequence[Encoder]
    image_encoder: Embedder | None
    entailment: Encoder | None
    reranker: Encoder | None

    @classmethod
    def from_files(cls, files: TopicEncoderFiles, hardware: Hardware, cache: Path) -> "Describer":
        def embedder(record: Path, pooling: Pooling, preprocessing: Preprocessing | None = None) -> Embedder:
            spec = InputSpec(pooling=pooling, preprocessing=preprocessing, checkpoint=read_checkpoint(record))
            return Embedder(spec, hardware, cache)

        return cls(
            [embedder(record, "mean") for record in files.text],
            embedder(files.image, "logits", Preprocessing(background="white", repair=False)) if files.image else None,
            embedder(files.entailment, "pair") if files.entailment else None,
            embedder(files.reranker, "pair") if files.reranker else None,
        )

    def describe(self, table: pd.DataFrame) -> dict[str, Candidates]:
        """Each kind's labels, without the pictures that cannot be read."""
        table = table.assign(row=np.arange(len(table)), topic=pd.factorize(table["terms"])[0])
        has_image = table["image"].map(lambda image: isinstance(image, ImageRef))
        described = {}
        for kind, describe in zip(KINDS, (self._texts, self._pictures), strict=True):
            rows = table[(table["kind"] == kind) & (has_image | (kind == "text"))]
            if len(rows):
                label_vectors, caption_vectors, features, extra_features = describe(rows)
                arrays = (self._narrow(rows["terms"]), label_vectors, caption_vectors, features, extra_features)
                keys = (rows["row"].to_numpy(), rows["topic"].to_numpy(), rows["rating"].to_numpy(float))
                labels = Candidates(*keys, *(array.astype(np.float32) for array in arrays))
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
        trigrams = np.array(list(map(trigram_cosine, labels, terms)))
        pagerank = (rows["pagerank"].astype(float) + 1e-12).map(np.log)
        features = np.column_stack([trigrams, pagerank.fillna(pagerank.min()).fillna(0), overlap, length])
        extra_features = [*features.T, overlap / length, *_from_spelling(labels, terms)]
        for encode in self.text_encoders:
            extra_features += _from_meaning(encode, labels, terms, rows["topic"].to_numpy())
        if self.entailment:
            extra_features += _from_entailment(self.entailment, labels, terms)
        if self.reranker:
            extra_features += _from_search(self.reranker, labels, terms)
        no_captions = np.zeros((len(rows), 0))
        return self._narrow(rows["label"].str.lower()), no_captions, features, np.column_stack(extra_features)

    def _pictures(self, rows: pd.DataFrame) -> tuple[np.ndarray, ...]:
        assert self.image_encoder
        checked = check_images(rows["image"])
        require_most(checked, "topic label")
        vectors = unit(self.image_encoder(checked))
        captions = self._narrow(rows["caption"]) if (rows["caption"] != "").any() else np.zeros((len(rows), 0))
        extra_features = _from_rivals(np.nan_to_num(vectors), rows["topic"].to_numpy())
        return vectors, captions, np.zeros((len(rows), 0)), np.column_stack(extra_features)


def trigram_cosine(label: str, terms: str) -> float:
    first, second = (
        Counter(word[i : i + 3] for word in text.lower().split() for i in range(len(word) - 2))
        for text in (label, terms)
    )
    norms = np.linalg.norm([*first.values()]) * np.linalg.norm([*second.values()])
    return float(sum(count * second[trigram] for trigram, count in first.items()) / norms) if norms else 0.0


def _by_rank(per_term: np.ndarray) -> float:
    return np.average(per_term, weights=1 / np.arange(1, len(per_term) + 1))


def _from_spelling(labels: list[str], terms: list[str]) -> list[np.ndarray]:
    found = []
    for label, own in zip(labels, terms, strict=True):
        near = np.array([[trigram_cosine(word, term) for term in own.split()] for word in label.split() or [""]])
        found.append((_by_rank(near.max(axis=0)), near.max(axis=1).mean(), np.log1p(len(label))))
    return list(np.transpose(found))


def _from_meaning(encode: Encoder, labels: list[str], terms: list[str], topics: np.ndarray) -> list[np.ndarray]:
    """A good label is near the topic as a whole and near all of its terms, and has no word that strays from them."""
    vectors = unit(encode(labels))
    vocabulary = sorted({word for text in (*labels, *terms) for word in text.split()} | {""})
    of_word = dict(zip(vocabulary, unit(encode(vocabulary)), strict=True))
    found = []
    for vector, label, own in zip(vectors, labels, terms, strict=True):
        term_vectors = np.array([of_word[term] for term in own.split()])
        near = term_vectors @ vector
        words = np.array([(term_vectors @ of_word[word]).max() for word in label.split() or [""]])
        found.append((near.mean(), _by_rank(near), near.min(), np.median(near), near.max(), words.mean(), words.min()))
    relevance = (vectors * unit(encode(terms))).sum(axis=1)
    return [relevance, *np.transpose(found), *_from_rivals(vectors, topics, relevance)]


def _from_rivals(vectors: np.ndarray, topics: np.ndarray, relevance: np.ndarray | None = None) -> list[np.ndarray]:
    """A good label is central among its topic's candidates, and most of all among the relevant ones."""
    features = np.zeros((3, len(vectors)))
    for topic in np.unique(topics):
        rows = topics == topic
        near = vectors[rows] @ vectors[rows].T
        np.fill_diagonal(near, 0)
        weights = softmax(np.zeros(len(near)) if relevance is None else relevance[rows] / TEMPERATURE)
        features[:, rows] = (
            near.sum(axis=1) / max(len(near) - 1, 1),
            near.max(axis=1),
            near @ weights / (1.01 - weights),
        )
    return list(features)


def _from_entailment(classify: Encoder, labels: list[str], terms: list[str]) -> list[np.ndarray]:
    """A good label says what a text with these terms is about."""
    pairs = zip(labels, terms, strict=True)
    logits = classify([f"{_listed(own)}\tThis text is about {label}." for label, own in pairs])
    return list((logits - logits.mean(axis=1, keepdims=True)).T)


def _from_search(rerank: Encoder, labels: list[str], terms: list[str]) -> list[np.ndarray]:
    """A search for a good label finds the terms, and a search for the terms finds it."""
    pairs = list(zip(labels, terms, strict=True))
    found = rerank([f"{label}\t{_listed(own)}" for label, own in pairs])
    return [*found.T, *rerank([f"{own}\t{label}" for label, own in pairs]).T]


def _listed(terms: str) -> str:
    return ", ".join(terms.split())
