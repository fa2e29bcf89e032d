from pathlib import Path

from snakemake_job import running
from talktag.models.folder import load_models
from talktag.prediction.similar import most_similar
from talktag.prediction.subjects import stream
from talktag.tagger import Tagger

with running() as job:
    tagger = Tagger(load_models(Path(job.settings["folder"])), job.hardware(), job.cache)
    similar = most_similar(tagger, lambda: stream(job.input.shards), job.settings["like"], job.settings["per_list"])
    job.write.table(similar, job.output[0])
