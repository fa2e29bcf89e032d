import pandas as pd

from talktag.dataset.text import join_comments
from talktag.files.blocks import MANY_ROWS, stream
from talktag.labels.pairs import attach_targets
from talktag.settings.records import Record
from talktag.tagging.listing import TYPES, catalogue_subjects
from talktag.workflow.job import running

with running(Record) as job:
    pairs, tags, texts = job.table("pairs"), list(job.targets), None
    if job.input.comments:
        discussed = pd.read_parquet(job.input.subjects, filters=[("status", "==", "matched")])
        texts = join_comments(job.table("comments", ["key", "body"]), discussed)
    blocks = (attach_targets(rows, pairs, tags) for rows in stream([job.input.subjects], rows=MANY_ROWS))
    job.write.blocks((catalogue_subjects(rows, texts) for rows in blocks), job.output[0], TYPES)
