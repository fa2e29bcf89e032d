from pathlib import Path

from talktag.errors import InputError
from talktag.machine.checkpoints import NO_ENCODER, verified
from talktag.model.description import check_inputs, read_description
from talktag.model.folder import load_models
from talktag.workflow.job import running
from talktag.workflow.job_settings import CheckModel

with running(CheckModel) as job:
    load_models(folder := Path(job.settings.model))
    check_inputs(described := read_description(folder), job.settings.kinds, job.settings.text)
    for checkpoint in described.checkpoints():
        if checkpoint is None:
            raise InputError(NO_ENCODER)
        verified(checkpoint)
    job.write.json(job.params.watched, job.output[0])
