from pathlib import Path

from snakemake_job import running
from talktag.config import Labels
from talktag.tags.sources import read_labels

with running() as job:
    job.write.table(read_labels(Labels(**job.settings["labels"]), Path(job.settings["root"])), job.output[0])
