import pandas as pd

from talktag.catalogue.crossmatch import forum_only
from talktag.dataset.split import require_enough
from talktag.labels.pairs import agreement, attach_targets, label_matrix, outcome, require_yes_and_no
from talktag.labels.targets import require_two
from talktag.workflow.job import running
from talktag.workflow.job_settings import LabelSubjects

with running(LabelSubjects) as job:
    subjects = pd.read_parquet(job.input.subjects, filters=[("status", "!=", "catalogue_only")])
    subject_tags, pairs = job.table("subject_tags"), job.table("pairs")
    targets = list(job.targets)
    forum = attach_targets(subjects, pairs, targets)
    forum["distinct_tags"] = subject_tags["key"].value_counts().reindex(forum["key"], fill_value=0).to_numpy()
    labelled = forum[(forum["status"] == "matched") & forum["labelled"]]
    if job.settings.learned:
        if not targets or pairs["positive_only"].all():
            require_two(targets)
        require_enough(labelled)
        require_yes_and_no(label_matrix(labelled["key"], pairs, targets), targets)
    job.write.table(forum, job.output.forum_subjects)
    job.write.table(labelled[["subject_id"]], job.output.labelled)
    job.write.table(forum_only(forum, subject_tags), job.output.forum_only)
    job.write.table(forum.loc[forum["labelled"], ["subject_id"]], job.output.all_labelled)
    job.write.table(outcome(pairs, forum), job.output.labels)
    job.write.table(agreement(pairs), job.output.agreement_csv, job.output.agreement)
