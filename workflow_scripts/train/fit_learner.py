from talktag.training.files import load_subjects, save_fit
from talktag.training.folds import fit_fold
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fit

with running(Fit) as job:
    save_fit(fit_fold(job.settings.learner, load_subjects(job.settings.data)), job.output[0])
