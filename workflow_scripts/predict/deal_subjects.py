from pathlib import Path

from talktag.settings.records import Record
from talktag.tagging.listing import stream_with_images
from talktag.tagging.parts import deal
from talktag.workflow.job import running

with running(Record) as job:
    deal(stream_with_images(job.input.catalogue, job.input.images), Path(job.output[0]))
