from pathlib import Path

from snakemake_job import running
from talktag.models.folder import load_models
from talktag.prediction.shards import as_the_model_names_them
from talktag.prediction.similar import most_similar
from talktag.prediction.subjects import stream
from talktag.tagger import Tagger

with running() as job:
    tagger = Tagger(load_models(Path(job.settings["folder"])), job.hardware(), job.cache)
    queries = as_the_model_names_them(job.table("queries"), tagger, job.settings["kinds"])
    similar = most_similar(tagger, queries, stream(job.input.shards), job.settings["per_list"])
    job.write.table(similar, job.output[0])
