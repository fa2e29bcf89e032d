"""The names of those files that the library has to know. Any other stands only in the rule that makes it."""

import os
from pathlib import Path

from talktag.machine.digests import text_digest

RESULTS = "results/{dataset}"
WORK = f"{RESULTS}/work"

COMMENTS = f"{WORK}/comments.parquet"
HASHTAGS = f"{WORK}/hashtags.parquet"
STATEMENTS = f"{WORK}/labels/{{source}}.parquet"
PAIRS = f"{WORK}/pairs.parquet"
TARGETS = f"{WORK}/targets.json"
IMAGE_LIST = f"{WORK}/images/{{scope}}.jsonl"
MANIFEST = f"{WORK}/manifests/{{image}}.jsonl"
LABELLED = f"{WORK}/labelled.parquet"
ALL_LABELLED = f"{WORK}/all_labelled.parquet"  # with those that the catalogue lacks
TEXT_ONLY = f"{WORK}/text_only.parquet"
DATASET = f"{RESULTS}/dataset.parquet"
TEXTS = f"{RESULTS}/text/{{recipe}}.parquet"
EMBEDDINGS = f"{RESULTS}/embeddings/{{recipe}}/{{input}}.parquet"
FRAMES = f"{WORK}/frames/{{recipe}}/{{learner}}.npy"
FITTED = f"{WORK}/learners/{{recipe}}/{{learner}}.safetensors"
FITTED_FOLD = f"{WORK}/learners/{{recipe}}/{{learner}}.{{fold}}.safetensors"
MODEL = f"{RESULTS}/models/{{recipe}}/{{model}}"
SCORES = f"{RESULTS}/scores/{{recipe}}/{{model}}.parquet"
SUMMARY = f"{WORK}/summary.parquet"
BACKGROUND = f"{WORK}/background.parquet"
CATALOGUE_MODEL = f"{RESULTS}/model"
GIVEN_MODEL = f"{WORK}/given_model"
SUBJECT_LISTS = f"{RESULTS}/predictions/subject_lists/.lists.json"  # the name and digest of each list beside it
SAMPLE_SUMMARY = f"{WORK}/samples/{{sample}}.parquet"
SAMPLES = f"{WORK}/samples.parquet"
CHECK_FILE = f"{RESULTS}/samples/{{sample}}.check.csv"
BLANK_CHECK_FILE = f"{WORK}/samples/{{sample}}.check.csv"
# Beside results/, since no run could make these again.
VERDICTS = "verdicts/{dataset}.csv"
DRAWS = "verdicts/{dataset}.draws"
INDEX = f"{RESULTS}/explore"
REPORT = f"{RESULTS}/report.html"
ENCODER = f"{WORK}/encoders/{{encoder}}.json"
MADE = f"{WORK}/.made.json"
OUTDATED = f"{RESULTS}/outdated"


def at(pattern: str, dataset: str, **wildcards: object) -> Path:
    return Path(pattern.format(dataset=dataset, **wildcards))


def encoder_id(name: str) -> str:
    return text_digest(name)[:12]


def encoder_record(dataset: str, name: str) -> Path:
    return at(ENCODER, dataset, encoder=encoder_id(name))


def project_key(cache: Path) -> str:
    """Tells apart the projects that share a cache, and stays the same when a project moves along with its cache."""
    return text_digest(ascii(os.path.relpath(Path.cwd(), cache.resolve())))[:16]
