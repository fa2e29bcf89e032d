"""A small simulated results folder with an index, written without running the workflow."""

import numpy as np
import pandas as pd

from projects import FIRST_ID, REMARKS, picture
from talktag.explore import settings as index
from talktag.explore.building import indexed
from talktag.explore.passages import passages
from talktag.explore.search import SentenceEncoder
from talktag.explore.vectors import as_cells, directions
from talktag.files.outputs import Writer
from talktag.images.lists import as_json
from talktag.images.refs import ImageFile
from talktag.machine.checkpoints import fetch

TAGS = [*REMARKS, None]


def true_tag(subject_id):
    return TAGS[(int(subject_id) - FIRST_ID) % 4]


def write_explored(folder, encoders=None, subjects=48, forum=True):
    """Writes `folder`/results/sky, and returns it. The last subject's image is missing.

    The first half were discussed and tagged. Words can be searched only given the fixture `encoders`.
    """
    results, write = folder / "results/sky", Writer(simulated=True)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    ids = [str(FIRST_ID + row) for row in range(subjects)]
    pictures = [picture(true_tag(each), row) for row, each in enumerate(ids)]
    for subject_id, each in zip(ids[:-1], pictures, strict=False):
        each.save(folder / f"images/{subject_id}.png")
    features = np.array([np.asarray(each.reduce(4), np.float32).ravel() for each in pictures])
    features @= np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)  # in place of a network
    features[-1] = np.nan
    images = [as_json({"radio": ImageFile(str(folder / f"images/{each}.png")).checked()}) for each in ids]
    table = pd.DataFrame({"subject_id": ids, "ra": 150 + np.arange(subjects) / 7, "dec": -np.arange(subjects) / 70})
    write.table(table.assign(images=images, vector_radio=as_cells(features)), shard := results / "work/shard.parquet")
    write.blocks(indexed([shard]), results / "explore" / index.SUBJECTS)

    encoder = None
    if forum:
        encoder = fetch(str(encoders / "text")) if encoders else index.Checkpoint(name="", location="", digest="")
        tagged = pd.DataFrame([(each, true_tag(each)) for each in ids[: subjects // 2]], columns=["subject_id", "tag"])
        tagged = tagged.dropna()
        bodies = [REMARKS[tag][row // 4 % 2] for row, tag in tagged["tag"].items()]
        comments = tagged[["subject_id"]].assign(body=bodies)
        found = passages(comments)[: None if encoders else 0]
        vectors = directions(np.array(list(map(SentenceEncoder(encoder), found["text"])))) if encoders else []
        write.table(comments, results / "explore" / index.COMMENTS)
        write.table(tagged, results / "explore" / index.HASHTAGS)
        write.table(found.drop(columns="text").assign(vector=as_cells(vectors)), results / "explore" / index.PASSAGES)
        write.table(tagged.assign(value=1.0, source="hashtag"), results / "audit/labels.csv")
    described = index.Description(kinds={"radio": "radio"}, text_encoder=encoder, simulated=True)
    write.text(described.model_dump_json(), results / "explore" / index.DESCRIPTION)
    return results
