from pathlib import Path

from talktag.learners.base import PixelLearner
from talktag.models.description import LearnerEntry
from talktag.models.scored import save_scored
from talktag.models.training_data import load_training_data
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fit

with running(Fit) as job:
    learner = LearnerEntry.model_validate_json(Path(job.input.learner).read_bytes()).restored()
    assert isinstance(learner, PixelLearner)
    data, hardware = load_training_data(job.settings.data), job.hardware()
    save_scored(learner.fit_fold(data.examples, int(job.wildcards.fold), hardware), data, job.output[0], hardware)
