from snakemake_job import running
from talktag.text import join_comments, prepare_texts

with running() as job:
    texts = join_comments(
        job.table("comments", ["key", "body"]), job.table("subjects", ["key", "subject_id", "status"])
    )
    job.write.table(texts.assign(text=prepare_texts(texts["text"].tolist(), **job.settings["text"])), job.output[0])
