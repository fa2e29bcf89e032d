from talktag.evaluation.typesetting import write_typeset
from talktag.figures import audit
from talktag.forum.comments import CAPTION, table_2
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    table = table_2(job.table("forum_subjects"), job.table_if_any("comments", ["key", "body"]))
    write_typeset(job.write, table, CAPTION, job.output.table)
    job.write.figure(audit.tag_usage(job.table("subject_tags")), job.output.usage)
    job.write.figure(audit.merge_tree(job.table("decisions"), list(job.targets)), job.output.merges)
    job.write.figure(
        audit.overlap(job.table("subjects", ["status"])["status"], bool(job.input.catalogue)), job.output.overlap
    )
