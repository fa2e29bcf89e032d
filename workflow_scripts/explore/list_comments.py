from talktag.explore.passages import about, passages, subjects_to_index, with_text
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    comments = job.table("comments", ["key", "subject_id", "body"])
    subjects = subjects_to_index(comments, job.table_if_any("catalogue"))
    hashtags = job.table("hashtags", ["key", "subject_id", "raw"]).rename(columns={"raw": "tag"})
    job.write.table(about(hashtags, subjects).drop_duplicates(), job.output.hashtags)
    job.write.table(comments := about(comments, subjects), job.output.comments)
    job.write.table(found := passages(comments), job.output.passages)
    job.write.table(with_text(subjects, found), job.output.subjects)
