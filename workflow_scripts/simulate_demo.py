from pathlib import Path

from snakemake_job import running
from talktag.demo.simulate import simulate

with running() as job:
    simulate(Path(job.output[0]).parent)
