import pandas as pd

from snakemake_job import running
from talktag.config import Split
from talktag.files.outputs import SIMULATED, read_json
from talktag.funnel import select_subjects
from talktag.images.manifest import problems

with running() as job:
    manifests = {name: pd.read_parquet(path) for name, path in job.named("manifest_").items()}
    selection = select_subjects(
        job.table("forum_subjects"),
        list(manifests.values()),
        read_json(job.input.targets),
        Split(**job.settings["split"]),
    )
    job.write.table(selection.funnel, job.output.funnel)
    job.write.table(problems(manifests), job.output.problems)
    note = f"# {SIMULATED}.\n" if job.write.simulated else ""
    pins = f"{note}# To pin these targets and test subjects, put this under `{job.wildcards.dataset}`:\n"
    job.write.text(pins + selection.pins, job.output.pins)
    print(pins + selection.pins)
