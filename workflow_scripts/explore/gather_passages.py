from talktag.files.blocks import stream
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    job.write.blocks(stream(job.input), job.output[0])
