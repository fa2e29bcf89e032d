from snakemake_job import running
from talktag.catalogue.crossmatch import crossmatch

with running() as job:
    comments = job.table("comments", ["key", "subject_id", "created_at"])
    tags = job.table("tags", ["key", "subject_id"])
    subjects = crossmatch(comments, tags, job.table("catalogue"))
    job.write.table(subjects, job.output.subjects)
    job.write.table(subjects[["subject_id", "status"]], job.output.statuses)
