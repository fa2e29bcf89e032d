from pathlib import Path

from talktag.catalogue.crossmatch import crossmatch
from talktag.files.blocks import MANY_ROWS, stream
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    blocks = crossmatch(
        job.table_if_any("comments", ["key", "subject_id", "created_at"]),
        job.table_if_any("statements", ["key", "subject_id"]),
        (lambda: stream([job.input.catalogue], rows=MANY_ROWS)) if job.input.catalogue else None,
        Path(job.output.subjects).parent,
    )
    job.write.blocks(blocks, job.output.subjects)
    job.write.blocks(
        stream([job.output.subjects], rows=MANY_ROWS, columns=["subject_id", "status"]), job.output.statuses
    )
