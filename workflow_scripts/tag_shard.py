from pathlib import Path

from snakemake_job import running
from talktag.models.folder import load_models
from talktag.prediction.shards import TYPES, tag_blocks
from talktag.prediction.subjects import stream
from talktag.tagger import Tagger

with running() as job:
    tagger, kinds = (
        Tagger(load_models(Path(job.settings["folder"])), job.hardware(), job.cache),
        job.settings["kinds"],
    )
    blocks = stream([job.input.catalogue], int(job.wildcards.shard), int(job.wildcards.shards))
    # Training has already shown that a data set's image paths are right. With a given model, nothing has.
    tagged = tag_blocks(tagger, blocks, kinds, check_images=job.settings["given"] and job.wildcards.shard == "0")
    job.write.blocks(tagged, job.output[0], TYPES)
