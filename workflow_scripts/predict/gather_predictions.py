from pathlib import Path

from talktag.files.outputs import SIMULATED
from talktag.models.description import read_description
from talktag.prediction.answers import clear_unused, problems_in
from talktag.prediction.shards import in_order
from talktag.prediction.summary import Summary, overruled_sizes
from talktag.prediction.tagged import catalogue_form, from_columns, long_form
from talktag.prediction.topcat import provenance, write_fits, write_votable
from talktag.workflow.job import running
from talktag.workflow.job_settings import Gather

with running(Gather) as job:
    tags, shards, described = list(job.targets), job.input.shards, read_description(Path(job.settings.model))
    summary, cards = Summary(tags), list(provenance(described))
    job.write.blocks(
        (long_form(rows["subject_id"].to_numpy(object), tags, from_columns(rows)) for rows in in_order(shards)),
        job.output.tags,
    )
    job.write.blocks((catalogue_form(summary.add(rows), tags) for rows in in_order(shards)), job.output.catalogue)
    write_fits(job.output.catalogue, job.output.fits, cards)
    write_votable(job.output.catalogue, job.output.votable, cards)
    job.write.blocks(map(problems_in, in_order(shards, ["subject_id", "problems"])), job.output.problems)
    lines = [f"{SIMULATED}."] * job.write.simulated + overruled_sizes(described, job.settings.images) + summary.lines()
    job.write.text("".join(f"{line}\n" for line in lines), job.output.summary)
    job.say(*lines)
    clear_unused(job.answers, shards)
