"""Tagging a stream of subjects."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

from talktag.prediction.given_model import image_names
from talktag.prediction.tagged import as_columns
from talktag.tagger import Tagger, with_digests

# A block in which no subject is tagged does not show this.
TYPES = {"tags": pa.list_(pa.string())}


def as_the_model_names_them(rows: pd.DataFrame, tagger: Tagger, kinds: Mapping[str, str]) -> pd.DataFrame:
    """With the paths and digests of the images that the model takes, and no others."""
    names = image_names(tagger.images, kinds)
    paths = {f"path:{theirs}": rows[f"path:{ours}"] for ours, theirs in names.items()}
    rows = rows.drop(columns=[f"path:{name}" for name in kinds]).assign(**paths)
    return with_digests(rows, list(names.values()), tagger.hardware.threads)


def tag_block(rows: pd.DataFrame, tagger: Tagger, kinds: Mapping[str, str]) -> pd.DataFrame:
    rows = as_the_model_names_them(rows, tagger, kinds)
    return rows.assign(**as_columns(tagger.tag(rows)))
