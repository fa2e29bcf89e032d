from snakemake_job import running
from talktag.catalogue.crossmatch import forum_only
from talktag.files.outputs import read_json
from talktag.split import require_enough
from talktag.tags.targets import attach_targets, require_two
from talktag.workflow.image_lists import write_image_list

with running() as job:
    subjects, subject_tags = job.table("subjects"), job.table("subject_tags")
    targets = list(read_json(job.input.targets))
    require_two(targets)
    forum = attach_targets(subjects[subjects["status"] != "catalogue_only"], subject_tags, targets)
    forum["distinct_tags"] = subject_tags["key"].value_counts().reindex(forum["key"], fill_value=0).to_numpy()
    labelled = forum[(forum["status"] == "matched") & (forum["tags"].map(len) > 0)]
    require_enough(labelled)
    job.write.table(forum, job.output.forum_subjects)
    job.write.table(labelled.filter(regex="^(subject_id$|path:)"), job.output.labelled)
    write_image_list(labelled, job.output.images)
    job.write.table(forum_only(forum, subject_tags), job.output.forum_only)
