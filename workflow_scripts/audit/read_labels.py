from talktag.workflow.job import running
from talktag.workflow.job_settings import ReadLabels

with running(ReadLabels) as job:
    reading = job.settings.source.read(job.settings.targets)
    job.write.table(job.settings.source.statements(reading), job.output.statements)
    for name, table in reading.audit.items():
        job.write.table(table, job.output[name])
    if "exclusive" in job.output.keys():  # noqa: SIM118
        job.write.json(reading.exclusive, job.output.exclusive)
    job.say(*reading.remarks)
