from snakemake_job import running
from talktag.embeddings.files import read_vectors
from talktag.files.outputs import SIMULATED, read_json
from talktag.reproduce.archive import Archive, write_archive

with running() as job:
    dataset = job.table("dataset")
    vectors = {name: read_vectors([path], dataset["subject_id"]) for name, path in job.named("vectors_").items()}
    write_archive(
        Archive(dataset, list(read_json(job.input.targets)), vectors),
        job.output[0],
        SIMULATED if job.write.simulated else None,
    )
