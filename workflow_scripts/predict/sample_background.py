from talktag.files.blocks import MANY_ROWS, stream
from talktag.tagging.listing import sample_background
from talktag.workflow.job import running
from talktag.workflow.job_settings import Sample

with running(Sample) as job:
    job.write.table(sample_background(stream([job.input.catalogue], rows=MANY_ROWS), job.settings.size), job.output[0])
