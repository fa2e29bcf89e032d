from talktag.catalogue.own_columns import write_columns
from talktag.workflow.job import running
from talktag.workflow.job_settings import ReadColumns

with running(ReadColumns) as job:
    write_columns(job.settings.catalogue, job.output[0], job.wildcards.which == "every", job.settings.binned)
