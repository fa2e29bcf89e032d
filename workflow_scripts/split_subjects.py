import pandas as pd

from snakemake_job import running
from talktag.config import Split
from talktag.files.outputs import read_json
from talktag.funnel import select_subjects

with running() as job:
    manifests = {name: pd.read_parquet(path) for name, path in job.named("manifest_").items()}
    selection = select_subjects(
        job.table("forum_subjects"),
        list(manifests.values()),
        read_json(job.input.targets),
        Split(**job.settings["split"]),
    )
    job.write.table(selection.funnel, job.output.funnel)
    job.write.table(selection.dataset, job.output.dataset)
    job.write.text(selection.pins, job.output.pins)
