from snakemake_job import running
from talktag.embeddings.files import write_vectors
from talktag.reproduce.archive import read_archive
from talktag.reproduce.fetch import fetch_archive

with running() as job:
    archive = read_archive(fetch_archive(job.settings["source"], job.cache), inputs=("radio", "ir", "text"))
    job.write.table(archive.dataset, job.output.dataset)
    job.write.json({tag: [tag] for tag in archive.tags}, job.output.targets)
    for name, vectors in archive.vectors.items():
        write_vectors(job.output[name], archive.dataset["subject_id"], vectors)
