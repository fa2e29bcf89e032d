from pathlib import Path

from snakemake_job import running
from talktag.models.folder import load_models
from talktag.prediction.shards import TYPES, tag_block
from talktag.prediction.subjects import stream
from talktag.tagger import Tagger

with running() as job:
    tagger = Tagger(load_models(Path(job.settings["folder"])), job.hardware(), job.cache)
    blocks = stream([job.input.catalogue], int(job.wildcards.shard), int(job.wildcards.shards))
    job.write.blocks((tag_block(rows, tagger, job.settings["kinds"]) for rows in blocks), job.output[0], TYPES)
