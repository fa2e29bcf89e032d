"""The explorer's seconds and memory on simulated vectors: python benchmarks/explore_scale.py WORK_FOLDER SUBJECTS

One subject in ten has a comment. A search's time and memory are without the sentence encoder's.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from talktag.explore import settings as index
from talktag.explore.building import indexed
from talktag.explore.search import SentenceEncoder
from talktag.explore.vectors import as_cells
from talktag.explorer import Explorer
from talktag.files.outputs import Writer
from talktag.images.lists import as_json
from talktag.images.refs import ImageFile
from talktag.settings.inputs import Checkpoint

RANDOM, WRITE = np.random.default_rng(0), Writer(simulated=True)
BLOCK = 5000


def timed(title: str, work: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{title:28}{time.perf_counter() - wall:7.2f} s {time.process_time() - cpu:7.2f} CPU s {peak:5.2f} GB peak")


def blocks(subjects: int) -> Iterator[pd.DataFrame]:
    for start in range(0, subjects, BLOCK):
        ids = [f"ILTJ{row:018}" for row in range(start, min(start + BLOCK, subjects))]
        images = [as_json({"radio": ImageFile(f"images/{each}.fits", digest="0" * 64)}) for each in ids]
        vectors = as_cells(RANDOM.random((len(ids), 512), np.float32))
        yield pd.DataFrame({"subject_id": ids, "ra": 0.0, "dec": 0.0, "images": images, "vector_radio": vectors})


def build(folder: Path, subjects: int) -> None:
    WRITE.blocks(blocks(subjects), shard := folder / "shard.parquet")
    timed("building the index", lambda: WRITE.blocks(indexed([shard]), folder / "explore" / index.SUBJECTS))
    discussed = pd.read_parquet(shard, columns=["subject_id"])[::10]
    shard.unlink()
    vectors = as_cells(RANDOM.integers(-127, 128, (len(discussed), 768), np.int8))
    WRITE.table(discussed.assign(denies=False, vector=vectors), folder / "explore" / index.PASSAGES)
    WRITE.table(discussed.assign(body="a faint tail to the north"), folder / "explore" / index.COMMENTS)
    WRITE.table(discussed[::10].assign(tag="tail"), folder / "explore" / index.HASHTAGS)
    encoder = Checkpoint(name="none", location="", digest="")
    WRITE.text(index.Description(text_encoder=encoder).model_dump_json(), folder / "explore" / index.DESCRIPTION)
    sys.stdout.flush()


if __name__ == "__main__":
    folder, subjects = Path(sys.argv[1]), int(sys.argv[2])
    with ProcessPoolExecutor(1) as pool:
        pool.submit(build, folder, subjects).result()
    loaded: list[Explorer] = []
    timed("load", lambda: loaded.append(Explorer.load(folder)))
    explorer = loaded[0]
    timed("unusual", explorer.unusual)
    timed("like", lambda: explorer.like(explorer.subject_ids[:3], explorer.subject_ids[3:5]))
    with patch.object(SentenceEncoder, "__call__", return_value=RANDOM.normal(size=768)):
        timed("search", lambda: explorer.search("a faint tail"))
    timed("rank, from a tag's labels", lambda: explorer.rank({}, tag="tail"))
    for count in (100, 5000):
        judged = {each: float(RANDOM.random() < 0.2) for each in explorer.subject_ids[:count]}
        timed(f"rank, {count} judgements", partial(explorer.rank, judged))
        timed(f"suggest, {count} judgements", partial(explorer.suggest, judged))
    timed("subject", lambda: explorer.subject(explorer.subject_ids[-10]))
