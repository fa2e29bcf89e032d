from snakemake_job import running
from talktag.evaluation.typesetting import write_typeset
from talktag.figures import audit
from talktag.files.outputs import read_json
from talktag.forum import statistics

with running() as job:
    table = statistics.table_2(job.table("forum_subjects"), job.table("comments", ["key", "body"]))
    write_typeset(job.write, table, statistics.CAPTION, job.output.table)
    job.write.figure(audit.tag_usage(job.table("subject_tags")), job.output.usage)
    job.write.figure(audit.merge_tree(job.table("decisions"), list(read_json(job.input.targets))), job.output.merges)
    job.write.figure(
        audit.overlap(job.table("subjects", ["status"])["status"], job.settings["has_catalogue"]), job.output.overlap
    )
