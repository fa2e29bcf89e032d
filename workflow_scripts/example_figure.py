from snakemake_job import running
from talktag.figures.results import examples
from talktag.files.outputs import read_json

with running() as job:
    images = {name: (kind, job.table(f"manifest_{name}")) for name, kind in job.settings["kinds"]}
    job.write.figure(examples(job.table("dataset"), list(read_json(job.input.targets)), images), job.output.examples)
