from snakemake_job import running
from talktag.files.outputs import read_json
from talktag.prediction.subjects import catalogue_subjects
from talktag.tags.targets import attach_targets
from talktag.text import join_comments
from talktag.workflow.image_lists import write_image_list

with running() as job:
    subjects = attach_targets(job.table("subjects"), job.table("subject_tags"), list(read_json(job.input.targets)))
    texts = join_comments(job.table("comments", ["key", "body"]), subjects) if job.input.comments else None
    catalogue = catalogue_subjects(subjects, texts)
    job.write.table(catalogue, job.output.catalogue)
    write_image_list(catalogue, job.output.images)
