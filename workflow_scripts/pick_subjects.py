from snakemake_job import running
from talktag.prediction.subjects import pick, stream

with running() as job:
    job.write.table(pick(stream(job.input), job.settings["like"]), job.output[0])
