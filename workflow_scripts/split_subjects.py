import pandas as pd

from snakemake_job import running
from talktag.config import Split
from talktag.files.outputs import SIMULATED, read_json
from talktag.funnel import pins, select_subjects
from talktag.images.manifest import problems

with running() as job:
    manifests = {name: pd.read_parquet(path) for name, path in job.named("manifest_").items()}
    split, targets = Split(**job.settings["split"]), read_json(job.input.targets)
    selection = select_subjects(job.table("forum_subjects"), list(manifests.values()), targets, split)
    job.write.table(selection.funnel, job.output.funnel)
    job.write.table(problems(manifests), job.output.problems)
    lines = f"# {SIMULATED}.\n" if job.write.simulated else ""
    lines += f"# To pin these targets and test subjects, replace `split` and `tags` of `{job.wildcards.dataset}` by:\n"
    lines += pins(targets, job.settings["tags"], split, selection.cuts)
    job.write.text(lines, job.output.pins)
    if job.output.get("dataset"):
        job.write.table(selection.dataset, job.output.dataset)
        job.write.table(selection.funnel, job.output.funnel_parquet)
    else:
        print(lines)
