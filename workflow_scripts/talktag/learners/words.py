"""Cross-validated logistic regressions on the TF-IDF of words, word pairs and pieces of words."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from talktag.learners.kinds import Fitted
from talktag.learners.logistic import cross_fit
from talktag.learners.subjects import Subjects
from talktag.settings.inputs import TEXT
from talktag.settings.training import Words

# Hashed, so that a saved model holds no volunteer's words.
BUCKETS = 2**20
ANALYSERS = (
    {"analyzer": "word", "ngram_range": (1, 2), "token_pattern": r"\w+|[?!]"},
    {"analyzer": "char_wb", "ngram_range": (3, 5)},
)
MOST_TERMS = 100_000


def _counts(subjects: Subjects) -> sparse.csr_matrix:
    options = {"n_features": BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    texts = subjects.text_list()
    return sparse.hstack([HashingVectorizer(**options, **each).transform(texts) for each in ANALYSERS], "csr")


def _tf_idf(counts: sparse.csr_matrix, terms: np.ndarray, rarity: np.ndarray) -> sparse.csr_matrix:
    weighted = counts[:, terms]
    weighted.data = (1 + np.log(weighted.data)) * rarity[weighted.indices]
    blocks = (weighted[:, terms // BUCKETS == index] for index in range(len(ANALYSERS)))
    return sparse.hstack([normalize(each) if each.shape[1] else each for each in blocks], "csr") * np.float32(0.7)


def fit(spec: Words, examples: Subjects) -> Fitted[Words]:
    counts = _counts(examples)
    subjects = np.bincount(counts.indices, minlength=counts.shape[1])
    terms = np.sort(np.argsort(-subjects, kind="stable")[: np.clip((subjects >= 2).sum(), 1, MOST_TERMS)])
    rarity = (np.log((1 + counts.shape[0]) / (1 + subjects[terms])) + 1).astype(np.float32)
    folds = examples.folds(spec.folds, spec.seed)
    found = cross_fit(_tf_idf(counts, terms, rarity), examples.labels, folds, examples.has(TEXT))
    arrays = {"terms": terms, "rarity": rarity, "weights": found.weights, "intercepts": found.intercepts}
    return Fitted(spec.with_settings(penalty=found.penalty), arrays, examples.by_id(found.held_out))


def logits(fitted: Fitted[Words], subjects: Subjects, hardware: object) -> np.ndarray:
    arrays = fitted.arrays
    logits = _tf_idf(_counts(subjects), arrays["terms"], arrays["rarity"]) @ arrays["weights"] + arrays["intercepts"]
    return np.where(subjects.has(TEXT)[:, None], logits, np.nan)
