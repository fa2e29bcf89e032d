"""Cross-validated logistic regressions on the TF-IDF of words, word pairs and pieces of words."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from talktag.models.examples import TEXT, Examples, Inputs
from talktag.models.logistic import cross_fit
from talktag.models.member import Fit, Member

# Hashed, so that a saved model holds no volunteer's words.
BUCKETS = 2**20
ANALYSERS = (
    {"analyzer": "word", "ngram_range": (1, 2), "token_pattern": r"\w+|[?!]"},
    {"analyzer": "char_wb", "ngram_range": (3, 5)},
)
MOST_TERMS = 100_000


def _counts(inputs: Inputs) -> sparse.csr_matrix:
    options = {"n_features": BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    texts = inputs.text_list()
    return sparse.hstack([HashingVectorizer(**options, **each).transform(texts) for each in ANALYSERS], "csr")


def _tf_idf(counts: sparse.csr_matrix, terms: np.ndarray, rarity: np.ndarray) -> sparse.csr_matrix:
    weighted = counts[:, terms]
    weighted.data = (1 + np.log(weighted.data)) * rarity[weighted.indices]
    blocks = (weighted[:, terms // BUCKETS == index] for index in range(len(ANALYSERS)))
    return sparse.hstack([normalize(block) if block.shape[1] else block for block in blocks], "csr") * np.float32(0.7)


def fit(examples: Examples, names: list[str], settings: dict[str, Any]) -> Fit:
    counts = _counts(examples.inputs)
    subjects = np.bincount(counts.indices, minlength=counts.shape[1])
    terms = np.sort(np.argsort(-subjects, kind="stable")[: np.clip((subjects >= 2).sum(), 1, MOST_TERMS)])
    rarity = (np.log((1 + counts.shape[0]) / (1 + subjects[terms])) + 1).astype(np.float32)
    folds = examples.folds(settings["folds"], settings["seed"])
    found = cross_fit(_tf_idf(counts, terms, rarity), examples.labels, folds, examples.inputs.has(TEXT))
    arrays = {"terms": terms, "rarity": rarity, "weights": found.weights, "intercepts": found.intercepts}
    return Fit(Member("words", names, settings | {"penalty": found.penalty}, arrays), found.held_out)


def score(member: Member, inputs: Inputs, hardware: object = None) -> np.ndarray:
    arrays = member.arrays
    logits = _tf_idf(_counts(inputs), arrays["terms"], arrays["rarity"]) @ arrays["weights"] + arrays["intercepts"]
    return np.where(inputs.has(TEXT)[:, None], logits, np.nan)
