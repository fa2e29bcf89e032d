from pathlib import Path

from talktag.files.blocks import MANY_ROWS, stream
from talktag.images.lists import list_files, relist
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    relist(
        Path(job.input.images),
        lambda: (
            rows["subject_id"].tolist() for rows in stream([job.input.subjects], rows=MANY_ROWS, columns=["subject_id"])
        ),
        Path(job.output.listed),
    )
    list_files(Path(job.output.listed), Path(job.output.files))
