from pathlib import Path

import pandas as pd

from snakemake_job import running
from talktag.config import Tags
from talktag.models.description import read_description
from talktag.tags.sources import read_corrections
from talktag.tags.targets import clean_tags, targets_of_model

with running() as job:
    settings, model = Tags(**job.settings["tags"]), job.settings["model"]
    corrections = {}
    if settings.corrections:
        corrections = read_corrections(Path(job.settings["root"], settings.corrections), settings.encoding)
    targets = (
        targets_of_model(read_description(Path(model))["targets"], settings.targets) if model else settings.targets
    )
    tags = job.table("tags") if job.input.tags else pd.DataFrame(columns=["key", "raw"], dtype="str")
    cleaned = clean_tags(tags, targets, settings.top, corrections, training=not model)
    for table, names in (
        (cleaned.audit, ["audit", "decisions"]),
        (cleaned.near_misses, ["near_misses", "undecided"]),
        (cleaned.subject_tags, ["subject_tags"]),
    ):
        for name in names:
            job.write.table(table, job.output[name])
    job.write.json({target.name: target.spellings for target in cleaned.targets}, job.output.targets)
