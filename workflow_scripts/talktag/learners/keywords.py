"""Whether the text names a tag. It needs no examples, so it helps most with the rarest tags."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from talktag.learners.kinds import Fitted
from talktag.learners.subjects import Subjects
from talktag.settings.inputs import TEXT
from talktag.settings.training import Keywords

STEM_LETTERS = 5


def _words(spelling: str) -> list[str]:
    return re.findall(r"[^\W_]+", spelling.lower())


def _count(texts: Sequence[str], pattern: str) -> np.ndarray:
    find = re.compile(pattern).findall
    return np.array([len(find(text)) for text in texts])


def mentioned(texts: Sequence[str], spellings: Iterable[list[str]]) -> np.ndarray:
    """The keyword baseline: one of the tag's names, or its plural, stands in the text."""
    patterns = ("|".join(r"[\W_]*".join(_words(name)) for name in names) for names in spellings)
    return np.column_stack([_count(texts, rf"\b(?:{pattern})(?:e?s)?\b") > 0 for pattern in patterns])


def _strength(texts: Sequence[str], name: str) -> np.ndarray:
    """Grows with how many of a name's words occur, in any inflection, and how often."""
    stems = (word[:STEM_LETTERS] if len(word) >= STEM_LETTERS else rf"{word}(?:e?s|ed|ing)?\b" for word in _words(name))
    counts = np.array([_count(texts, rf"\b{stem}") for stem in stems])
    return np.log2(1 + counts).mean(axis=0) * (counts > 0).mean(axis=0)


def fit(spec: Keywords, examples: Subjects) -> Fitted[Keywords]:
    return Fitted(spec.with_settings(spellings=list(examples.targets.spellings.values())), {})


def logits(fitted: Fitted[Keywords], subjects: Subjects, hardware: object) -> np.ndarray:
    texts = subjects.text_list()
    strengths = [np.max([_strength(texts, name) for name in names], axis=0) for names in fitted.spec.spellings]
    return np.where(subjects.has(TEXT)[:, None], np.column_stack(strengths), np.nan).astype(np.float32)
