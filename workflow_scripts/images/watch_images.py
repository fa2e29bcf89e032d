from talktag.images.lists import entries, spot_check
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    if job.wildcards.scope == "to_tag":
        spot_check(entries(job.input[0]))
    job.write.json(job.params.watched, job.output[0])
