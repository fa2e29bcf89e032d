from snakemake_job import running
from talktag.embeddings.checkpoints import fetch

with running() as job:
    job.write.json(vars(fetch(job.settings["name"])), job.output[0])
