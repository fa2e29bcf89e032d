from functools import partial

from talktag.digest.page import render_digest
from talktag.digest.settings import DigestSettings
from talktag.digest.tables import make_digest
from talktag.files.blocks import MANY_ROWS, stream
from talktag.files.outputs import read_json
from talktag.workflow.job import running

with running(DigestSettings) as job:
    comments = job.table("comments")
    catalogue = partial(stream, [job.input.catalogue], rows=MANY_ROWS, columns=["key", "subject_id", "ra", "dec"])
    digest = make_digest(comments, job.table("uses"), catalogue if job.input.catalogue else None, job.settings)
    for name in ("subjects", "targets", "months", "trends", "positions"):
        job.write.table(getattr(digest, name), job.output[name])
    boards = read_json(job.input.forum)["boards"]
    job.write.text(render_digest(digest, comments, boards, job.wildcards.dataset, job.write.simulated), job.output.page)
    job.say(*digest.notes)
