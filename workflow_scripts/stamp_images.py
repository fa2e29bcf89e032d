from snakemake_job import running

with running() as job:
    job.write.json(job.settings["images"], job.output[0])
