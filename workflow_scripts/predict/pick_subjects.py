from talktag.files.blocks import stream
from talktag.tagging.listing import pick
from talktag.workflow.job import running
from talktag.workflow.job_settings import Pick

with running(Pick) as job:
    job.write.table(pick(stream(job.input), job.settings.subject_ids), job.output[0])
