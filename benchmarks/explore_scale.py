"""The explorer's seconds and memory on simulated vectors: python benchmarks/explore_scale.py WORK_FOLDER SUBJECTS

One subject in ten has a comment. A search's time and memory are without the sentence encoder's. The network learns
from simulated FITS cutouts of 150 pixels, which the subjects share in turn.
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
from astropy.io import fits

from talktag.explore import settings as index
from talktag.explore.building import indexed
from talktag.explore.search import SentenceEncoder
from talktag.explore.vectors import as_cells
from talktag.explorer import Explorer
from talktag.files.outputs import Writer
from talktag.images.lists import as_json
from talktag.images.refs import ImageFile
from talktag.machine.checkpoints import fetch
from talktag.settings.inputs import Checkpoint
from talktag.settings.training import TunedEncoders

RANDOM, WRITE = np.random.default_rng(0), Writer(simulated=True)
BLOCK, CUTOUTS = 5000, 100
COMMENT = "a faint tail to the north"


def timed(title: str, work: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{title:28}{time.perf_counter() - wall:7.2f} s {time.process_time() - cpu:7.2f} CPU s {peak:5.2f} GB peak")


def cutouts(folder: Path) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths, radii = [folder.resolve() / f"{each}.fits" for each in range(CUTOUTS)], np.hypot(*np.ogrid[-75:75, -75:75])
    for path in paths:
        pixels = 30 * np.exp(-((radii / RANDOM.uniform(2, 15)) ** 2)) + RANDOM.normal(size=radii.shape)
        fits.writeto(path, pixels.astype(np.float32), overwrite=True)
    return [as_json({"radio": ImageFile(str(path), digest="0" * 64)}) for path in paths]


def blocks(subjects: int, shared: list[str]) -> Iterator[pd.DataFrame]:
    for start in range(0, subjects, BLOCK):
        ids = [f"ILTJ{row:018}" for row in range(start, min(start + BLOCK, subjects))]
        images = [shared[row % CUTOUTS].replace("0" * 64, f"{start + row:064}") for row in range(len(ids))]
        vectors = as_cells(RANDOM.random((len(ids), 512), np.float32))
        yield pd.DataFrame({"subject_id": ids, "ra": 0.0, "dec": 0.0, "images": images, "vector_radio": vectors})


def build(folder: Path, subjects: int) -> None:
    WRITE.blocks(blocks(subjects, cutouts(folder / "images")), shard := folder / "shard.parquet")
    timed("building the index", lambda: WRITE.blocks(indexed([shard]), folder / "explore" / index.SUBJECTS))
    discussed = pd.read_parquet(shard, columns=["subject_id"])[::10]
    shard.unlink()
    vectors = as_cells(RANDOM.integers(-127, 128, (len(discussed), 768), np.int8))
    WRITE.table(discussed.assign(body=COMMENT, denies=False, vector=vectors), folder / "explore" / index.PASSAGES)
    WRITE.table(discussed.assign(body=COMMENT), folder / "explore" / index.COMMENTS)
    WRITE.table(discussed[::10].assign(tag="tail"), folder / "explore" / index.HASHTAGS)
    encoder = Checkpoint(name="none", location="", digest="")
    described = index.Description(kinds={"radio": "radio"}, text_encoder=encoder, network=fetch(TunedEncoders().image))
    WRITE.text(described.model_dump_json(), folder / "explore" / index.DESCRIPTION)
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
        timed(f"rank, {count} judgements", partial(explorer.rank, judged, wait=False))
        timed(f"suggest, {count} judgements", partial(explorer.suggest, judged, wait=False))
    timed("subject", lambda: explorer.subject(explorer.subject_ids[-10]))
    timed(f"learn, {count} judgements", partial(explorer.learn, judged))
    timed("suggest, after that", partial(explorer.suggest, judged))
