import pandas as pd

from talktag.encoders.vectors import read_vectors
from talktag.files.outputs import SIMULATED, read_json
from talktag.reproduce.archive import Archive, write_archive
from talktag.settings.training import TrainingFiles
from talktag.workflow.job import running

with running(TrainingFiles) as job:
    dataset = pd.read_parquet(job.settings.dataset)
    vectors = {
        name: read_vectors([path], dataset["subject_id"].tolist()) for name, path in job.settings.vectors.items()
    }
    archive = Archive(dataset, list(read_json(job.settings.targets)), vectors)
    write_archive(archive, job.output[0], SIMULATED if job.write.simulated else None)
