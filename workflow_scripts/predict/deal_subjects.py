from pathlib import Path

from talktag.prediction.parts import deal
from talktag.prediction.subjects import stream_with_images
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    deal(stream_with_images(job.input.catalogue, job.input.images), Path(job.output[0]))
