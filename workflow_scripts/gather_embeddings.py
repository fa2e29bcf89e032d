from snakemake_job import running
from talktag.embeddings.files import read_vectors, write_vectors

with running() as job:
    subject_ids = job.table("labelled")["subject_id"].tolist()
    write_vectors(job.output[0], subject_ids, read_vectors(job.input.shards, subject_ids), job.write.simulated)
