from pathlib import Path

from talktag.learners.fine_tuning import framed
from talktag.learners.image_network import with_frames
from talktag.machine.checkpoints import read_checkpoint
from talktag.model.description import LearnerEntry
from talktag.settings.training import FineTuned
from talktag.training.files import load_subjects
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fit

with running(Fit) as job:
    assert isinstance(job.settings.learner, FineTuned) and job.settings.encoder
    subjects = load_subjects(job.settings.data)
    spec = framed(
        job.settings.learner.with_settings(checkpoint=read_checkpoint(job.settings.encoder)), subjects.examples
    )
    with_frames(spec, subjects, job.threads, Path(job.output.frames))
    job.write.text(LearnerEntry.of(spec).model_dump_json(), job.output.learner)
