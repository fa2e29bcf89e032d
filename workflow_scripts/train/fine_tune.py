from pathlib import Path

from talktag.model.description import LearnerEntry
from talktag.training.files import load_subjects, save_fit
from talktag.training.folds import fit_fold
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fit

with running(Fit) as job:
    spec = LearnerEntry.model_validate_json(Path(job.input.learner).read_bytes()).restored()
    save_fit(fit_fold(spec, load_subjects(job.settings.data), int(job.wildcards.fold), job.hardware()), job.output[0])
