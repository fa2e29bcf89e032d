from pathlib import Path

from talktag.catalogue.own_columns import OwnColumns
from talktag.files.outputs import SIMULATED
from talktag.files.topcat import write_fits, write_votable
from talktag.model.description import read_description
from talktag.model.predictions import Predictions, catalogue_form
from talktag.tagging.answers import clear_unused, in_order, problems_in
from talktag.tagging.summary import Summary, other_sizes, provenance
from talktag.workflow.job import running
from talktag.workflow.job_settings import Gather

with running(Gather) as job:
    tags, shards, described = list(job.targets), job.input.shards, read_description(Path(job.settings.model))
    summary, cards = Summary(tags), list(provenance(described))
    job.write.blocks(
        (Predictions.from_table(rows).long_form(tags) for rows in in_order(shards)),
        job.output.tags,
    )
    own = OwnColumns.read(job.input.columns)
    blocks = (own.beside(catalogue_form(summary.add(rows), tags)) for rows in in_order(shards))
    job.write.blocks(blocks, job.output.catalogue)
    write_fits(job.output.catalogue, job.output.fits, cards, own.about)
    write_votable(job.output.catalogue, job.output.votable, cards, own.about)
    job.write.blocks(map(problems_in, in_order(shards, ["subject_id", "problems"])), job.output.problems)
    lines = [f"{SIMULATED}."] * job.write.simulated + other_sizes(described, job.settings.images) + summary.lines()
    job.write.text("".join(f"{line}\n" for line in lines), job.output.summary)
    job.say(*lines)
    clear_unused(job.answers, shards)
