from talktag.dataset.lock import Lock
from talktag.machine.checkpoints import fetch
from talktag.workflow.job import running
from talktag.workflow.job_settings import Named

with running(Named) as job:
    lock, name = Lock(job.wildcards.dataset), job.settings.name
    checkpoint = fetch(name, lock.read().encoders.get(name))
    if checkpoint.revision:
        with lock.exclusively() as held:
            lock.hold(encoders=held.encoders | {name: checkpoint.revision})
    job.write.json(checkpoint.model_dump(), job.output[0])
