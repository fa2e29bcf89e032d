"""Tagging a stream of subjects."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd
import pyarrow as pa

from talktag.images.manifest import require_most
from talktag.prediction.given_model import image_names
from talktag.prediction.subjects import manifest_of
from talktag.prediction.tagged import as_columns
from talktag.tagger import Tagger, with_digests

# A block in which no subject is tagged does not show this.
TYPES = {"tags": pa.list_(pa.string())}


def tag_blocks(
    tagger: Tagger, blocks: Iterable[pd.DataFrame], kinds: Mapping[str, str], check_images: bool
) -> Iterator[pd.DataFrame]:
    names = image_names(tagger.images, kinds)
    for index, rows in enumerate(blocks):
        rows = rows.rename(columns={f"path:{ours}": f"path:{theirs}" for ours, theirs in names.items()})
        rows = with_digests(rows, list(names.values()), tagger.hardware.threads)
        for name in names.values() if check_images and index == 0 else ():
            require_most(manifest_of(rows, name), name)
        yield rows.assign(**as_columns(tagger.tag(rows)))
