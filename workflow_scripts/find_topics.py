from snakemake_job import running
from talktag.text import join_comments
from talktag.topics.lda import find_topics
from talktag.workflow.image_lists import write_image_list

with running() as job:
    subjects = job.table("subjects")
    topics, weights = find_topics(
        join_comments(job.table("comments"), subjects), job.settings["count"], job.settings["seed"]
    )
    job.write.table(topics, job.output.topics)
    job.write.table(weights, job.output.weights)
    strongest = subjects[subjects["subject_id"].isin(weights["subject_id"])]
    write_image_list(strongest.fillna(dict.fromkeys(subjects.filter(regex="^(path|url):"), "")), job.output.images)
