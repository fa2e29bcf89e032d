from snakemake_job import running
from talktag.files.outputs import read_json
from talktag.prediction.subjects import image_problems, stream
from talktag.prediction.tagged import from_columns, long_form, wide_form
from talktag.prediction.topcat import write_fits, write_votable

with running() as job:
    tags, shards = list(read_json(job.input.targets)), job.input.shards
    job.write.blocks(
        (long_form(rows["subject_id"].to_numpy(object), tags, from_columns(rows)) for rows in stream(shards)),
        job.output.tags,
    )
    job.write.blocks((wide_form(rows, tags) for rows in stream(shards)), job.output.catalogue)
    write_fits(job.output.catalogue, job.output.fits)
    write_votable(job.output.catalogue, job.output.votable)
    job.write.blocks(map(image_problems, stream(shards)), job.output.problems)
