from pathlib import Path

from talktag.machine.checkpoints import read_checkpoint
from talktag.model.folder import save_models
from talktag.training.files import load_fit, load_subjects, score_table
from talktag.training.folds import merge_folds
from talktag.training.fusion import fuse
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fuse

with running(Fuse) as job:
    settings, subjects = job.settings, load_subjects(job.settings.data)
    inputs = settings.info.inputs | {
        name: settings.info.inputs[name].model_copy(update={"checkpoint": read_checkpoint(record)})
        for name, record in settings.encoders.items()
    }
    learners = [merge_folds(list(map(load_fit, folds))) for folds in settings.learners]
    trained = fuse(settings.info.model_copy(update={"inputs": inputs}), learners, subjects)
    job.write.table(score_table(subjects, trained.answers.probabilities, trained.answers.predicted), job.output.scores)
    save_models(trained.alone(job.write.simulated), Path(job.output.model[0]).parent)
