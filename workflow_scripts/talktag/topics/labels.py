"""Candidate labels for the forum's topics, each topic's best, and whether a target tag already covers the topic."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from talktag.dataset.text import prepare_texts
from talktag.encoders.vectors import unit
from talktag.errors import InputError
from talktag.files.streams import decoded, open_bytes
from talktag.images.lists import check_images
from talktag.images.refs import NO_IMAGE, ImageRef, Located
from talktag.labels.matrix import indicator_matrix
from talktag.learners.keywords import mentioned
from talktag.settings.inputs import LEMMAS, PROSE
from talktag.topics.features import Describer
from talktag.topics.lda import CHATTER, LEADING_TERMS
from talktag.topics.raters import BATCH, train_network, train_tuned
from talktag.topics.ratings import CONTROLS, label_table

TEXTS_PER_TOPIC = 19
PICTURES_PER_TOPIC = 10
LEADING_WEIGHT = 0.25
FEWEST_SUBJECTS = 3
MOST_PHRASES = 3000
TITLES_AT_ONCE = 50_000
_FILLERS = ENGLISH_STOP_WORDS.union(CHATTER.split(), ["looks", "thanks", "appears", "just", "really", "quite"])

FEWEST_RATINGS = 10
# A forum's few hundred ratings need more passes than the paper's thousands.
FEWEST_STEPS = 300
COVERING_SHARE = 0.3
COVERING_LIFT = 2
GALLERY_PICTURES = 4


def forum_phrases(comments: pd.DataFrame, hashtags: pd.DataFrame) -> list[str]:
    """Hashtags and runs of up to three content words that several subjects' comments share."""
    subjects: Counter[str] = Counter()
    for text in prepare_texts(comments.groupby("key")["body"].agg(" . ".join).tolist(), PROSE):
        words = [word if len(word) > 2 and word not in _FILLERS else "" for word in re.findall(r"[^\W\d_]+|\S", text)]
        runs = (words[start : start + size] for size in (1, 2, 3) for start in range(len(words)))
        subjects.update({" ".join(run) for run in runs if all(run)})
    tags = hashtags.assign(raw=hashtags["raw"].str.replace(r"[\W_]+", " ", regex=True).str.strip())
    subjects.update(tags.drop_duplicates(["raw", "key"])["raw"].tolist())
    common = sorted(subjects, key=lambda phrase: (-subjects[phrase], phrase))[:MOST_PHRASES]
    return [phrase for phrase in common if phrase and subjects[phrase] >= _fewest_subjects(phrase)]


def _fewest_subjects(phrase: str) -> int:
    """A run that ends in a verb is mostly half a sentence, unless it is as common as "gravitational lensing"."""
    return 4 * FEWEST_SUBJECTS if re.search(r"\w{3}(ing|ed)$", phrase) else FEWEST_SUBJECTS


def read_titles(path: Path, encoding: str) -> list[str]:
    with open_bytes(path) as (stream, _), decoded(stream, path, encoding) as lines:
        titles = list(dict.fromkeys(filter(None, (" ".join(line.replace("_", " ").split()) for line in lines))))
    if not titles:
        raise InputError(f"{path}: has no titles. Give one a line.")
    return titles


def propose(
    topics: pd.DataFrame, weights: pd.DataFrame, pool: list[str], pictures: Mapping[str, Located], describer: Describer
) -> pd.DataFrame:
    """A table of labels with their `relevance`: similarity for a text, the topic's weight for a picture."""
    texts = pd.DataFrame({"topic": 0, "label": "", "relevance": 0.0}, index=[])
    pool = [label for label in pool if label.lower() not in CONTROLS]
    encode = describer.text_encoders[0]
    # An encoder does not know that a topic's first terms are its weightiest.
    leading = [" ".join(terms.split()[:LEADING_TERMS]) for terms in topics["terms"]]
    topic_vectors = unit(unit(encode(topics["terms"].tolist())) + LEADING_WEIGHT * unit(encode(leading)))
    for start in range(0, len(pool) if len(topics) else 0, TITLES_AT_ONCE):
        labels = pool[start : start + TITLES_AT_ONCE]
        similarity = topic_vectors @ unit(encode([label.lower() for label in labels])).T
        found = pd.DataFrame({"topic": topics["topic"].repeat(len(labels)), "label": labels * len(topics)})
        texts = pd.concat([texts, found.assign(relevance=similarity.ravel())])
        texts = texts.sort_values("relevance", ascending=False, kind="stable").groupby("topic").head(TEXTS_PER_TOPIC)

    strongest = weights.rename(columns={"subject_id": "label", "weight": "relevance"})
    checked = check_images(pictures.get(label, NO_IMAGE) for label in strongest["label"])
    strongest["image"] = pd.Series(checked, strongest.index, dtype=object)
    readable = np.array([isinstance(each, ImageRef) for each in checked], bool)
    strongest = strongest[readable].drop_duplicates(["topic", "image"]).groupby("topic").head(PICTURES_PER_TOPIC)
    both = pd.concat([label_table(texts.assign(kind="text")), label_table(strongest.assign(kind="picture"))])
    both = both.drop(columns="terms").merge(topics[["topic", "terms"]], on="topic")
    return both.sort_values("topic", kind="stable", ignore_index=True)


def rate(candidates: pd.DataFrame, ratings: pd.DataFrame, describer: Describer, seed: int) -> pd.DataFrame:
    """Fill in `rating` for the kinds of label that have ratings to learn from: by joint-NN if both do."""
    # A forum's phrases have no PageRank, so the rater must do without.
    rated = describer.describe(ratings[ratings["kind"].isin(candidates["kind"].unique())].assign(pagerank=np.nan))
    rated = {kind: labels for kind, labels in rated.items() if len(labels.rows) >= FEWEST_RATINGS}
    candidates = candidates.assign(rating=np.nan, rater="")
    if len(rated) > 1:
        batches = math.ceil(max(len(labels.rows) for labels in rated.values()) / BATCH)
        name, rater = "joint", train_network(rated, "joint", max(10, FEWEST_STEPS // batches), seed).rate
    else:
        name, rater = "tuned", train_tuned(rated)  # type: ignore[assignment]
    wanted = candidates[candidates["kind"].isin(list(rated))]
    for kind, labels in describer.describe(wanted).items():
        candidates.loc[wanted.index[labels.rows], "rating"] = rater(kind, labels)
        candidates.loc[wanted.index[labels.rows], "rater"] = name
    # Ratings rank labels across kinds. Unrated ones stay in their order of relevance, text first.
    return candidates.sort_values(["topic", "rating"], ascending=[True, False], kind="stable")


def label_topics(topics: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    best = candidates.drop_duplicates(["topic", "kind"])
    of_kind = {kind: best[best["kind"] == kind].set_index("topic")["label"] for kind in ("text", "picture")}
    labelled = topics.merge(best.drop_duplicates("topic")[["topic", "kind", "label", "rating", "rater"]], how="left")
    return labelled.assign(**{f"best_{kind}": labelled["topic"].map(labels) for kind, labels in of_kind.items()})


def coverage(
    topics: pd.DataFrame, weights: pd.DataFrame, subjects: pd.DataFrame, targets: Mapping[str, list[str]]
) -> pd.DataFrame:
    """A tag covers a topic if the label or a leading term names it, or if it is common on the strongest subjects."""
    if not targets:
        return topics.assign(covered_by="")
    given = pd.DataFrame(indicator_matrix(subjects["tags"], list(targets)), subjects["subject_id"])
    # The terms are lemmas, in which `bent` is "bend".
    spellings = [
        [*names, *filter(None, prepare_texts([name.replace("_", " ") for name in names], LEMMAS))]
        for names in targets.values()
    ]
    covered = []
    for topic, terms, label in topics[["topic", "terms", "best_text"]].to_numpy():
        share = given.loc[weights["subject_id"][weights["topic"] == topic]].mean().to_numpy()
        common = (share >= COVERING_SHARE) & (share >= COVERING_LIFT * given.mean().to_numpy())
        named = mentioned([" ".join([*terms.split()[:LEADING_TERMS], f". {label}".lower()])], spellings)[0]
        covered.append(";".join(np.array(list(targets))[common | named]))
    return topics.assign(covered_by=covered)


def gallery(labelled: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """What the report shows of each topic."""

    def best(kind: str, first: int, end: int) -> pd.Series:
        own = candidates[candidates["kind"] == kind]
        labels = [own["label"][own["topic"] == topic].tolist()[first:end] for topic in labelled["topic"]]
        return pd.Series(labels, dtype=object)

    return labelled.assign(pictures=best("picture", 0, GALLERY_PICTURES), runners_up=best("text", 1, 4))
