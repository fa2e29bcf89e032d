from pathlib import Path

from talktag.encoders.checkpoints import read_checkpoint
from talktag.learners.base import PixelLearner
from talktag.learners.frames import write_frames
from talktag.models.description import LearnerEntry
from talktag.models.training_data import load_training_data
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fit

with running(Fit) as job:
    assert isinstance(job.settings.learner, PixelLearner) and job.settings.encoder
    data = load_training_data(job.settings.data)
    learner = job.settings.learner.with_settings(checkpoint=read_checkpoint(job.settings.encoder)).framed(data.examples)
    write_frames(learner, [data.examples.inputs, data.test], Path(job.output.frames), job.threads)
    job.write.text(LearnerEntry.of(learner).model_dump_json(), job.output.learner)
