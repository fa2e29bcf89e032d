from talktag.encoders.vectors import write_vectors
from talktag.reproduce.archive import fetch_archive, read_archive
from talktag.workflow.job import running
from talktag.workflow.job_settings import Named

with running(Named) as job:
    archive = read_archive(fetch_archive(job.settings.name, job.cache), inputs=("radio", "ir", "text"))
    job.write.table(archive.dataset, job.output.dataset)
    job.write.json({tag: [tag] for tag in archive.tags}, job.output.targets)
    for name, vectors in archive.vectors.items():
        write_vectors(job.output[name], archive.dataset["subject_id"].tolist(), vectors)
