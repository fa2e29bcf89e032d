from pathlib import Path

from talktag.files.blocks import stream
from talktag.machine.digests import text_digest
from talktag.model.predictions import slugs
from talktag.tagging.candidates import missing_tags, tag_rates, worth_a_look
from talktag.workflow.job import running
from talktag.workflow.job_settings import Rank

with running(Rank) as job:
    tags = list(job.targets)
    job.write.table(
        missing := missing_tags(stream(job.input.shards), tags, job.settings.candidates), job.output.missing
    )
    job.write.table(tag_rates(stream(job.input.shards), tags), job.output.rates)
    written = []
    for tag, slug in zip(tags, slugs(tags), strict=True):
        subject_ids = worth_a_look(missing, tag).head(job.settings.per_list)
        name = f"{slug}.simulated.txt" if job.write.simulated else f"{slug}.txt"
        job.write.text(text := "".join(f"{each}\n" for each in subject_ids), Path(job.output.lists).with_name(name))
        written.append([name, text_digest(text)])
    job.write.json(written, job.output.lists)
