"""Vectors and features for candidate labels. Nothing here looks at a rating."""

from collections.abc import Callable, Mapping, Sequence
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
from talktag.models.examples import unit
from talktag.topics.clues import (
    Encoder,
    from_entailment,
    from_meaning,
    from_rivals,
    from_search,
    from_spelling,
    trigram_cosine,
)
from talktag.topics.rated import KINDS, Labels

# The paper's word2vec and doc2vec vectors are this wide.
WIDTH = 300


@dataclass(frozen=True)
class Describer:
    text_encoders: Sequence[Encoder]
    image_encoder: Callable[[list[str], list[str]], np.ndarray] | None
    entailment: Encoder | None
    reranker: Encoder | None

    @classmethod
    def from_files(cls, files: Mapping[str, Any], hardware: Hardware, cache: Path) -> "Describer":
        """`files` has the records of the `text_encoders`, and of those other models that are needed."""

        def embedder(path: str, **spec: Any) -> Embedder:
            return Embedder(Checkpoint(**read_json(path)), spec, hardware, cache)

        image, entailment, reranker = map(files.get, ("image_encoder", "entailment", "reranker"))
        return cls(
            [embedder(path, pooling="mean") for path in files["text_encoders"]],
            embedder(image, pooling="logits", view={"background": "white"}) if image else None,
            embedder(entailment, pooling="pair") if entailment else None,
            embedder(reranker, pooling="pair") if reranker else None,
        )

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
        clues = [*features.T, overlap / length, *from_spelling(labels, terms)]
        for encode in self.text_encoders:
            clues += from_meaning(encode, labels, terms, rows["topic"].to_numpy())
        if self.entailment:
            clues += from_entailment(self.entailment, labels, terms)
        if self.reranker:
            clues += from_search(self.reranker, labels, terms)
        return (self._narrow(rows["label"].str.lower()), np.zeros((len(rows), 0)), features, np.column_stack(clues))

    def _pictures(self, rows: pd.DataFrame) -> tuple[np.ndarray, ...]:
        assert self.image_encoder
        manifest = inspect_images(rows["label"], rows["path"])
        require_most(manifest, "topic label")
        vectors = unit(self.image_encoder(manifest["path"].tolist(), manifest["digest"].tolist()))
        captions = self._narrow(rows["caption"]) if (rows["caption"] != "").any() else np.zeros((len(rows), 0))
        clues = from_rivals(np.nan_to_num(vectors), rows["topic"].to_numpy())
        return vectors, captions, np.zeros((len(rows), 0)), np.column_stack(clues)
