from talktag.encoders.vectors import read_vectors, write_vectors
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    subject_ids = job.table("labelled")["subject_id"].tolist()
    write_vectors(job.output[0], subject_ids, read_vectors(job.input.shards, subject_ids), job.write.simulated)
