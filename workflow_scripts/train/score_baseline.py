import numpy as np

from talktag.learners.keywords import mentioned
from talktag.settings.training import TrainingFiles
from talktag.training.files import load_subjects, score_table
from talktag.workflow.job import running

with running(TrainingFiles) as job:
    subjects = load_subjects(job.settings)
    given = np.ones(subjects.labels.values.shape, bool)
    if job.wildcards.model == "keyword":
        given = mentioned(subjects.text_list(), subjects.targets.spellings.values())
    job.write.table(score_table(subjects, given.astype(float), given), job.output[0])
