from pathlib import Path

from snakemake_job import running
from talktag.models.folder import load_models
from talktag.prediction.given_model import check_inputs, fetch_encoders

with running() as job:
    trained = load_models(Path(job.settings["model"]))
    check_inputs(trained, job.settings["kinds"], job.settings["text"])
    fetch_encoders(trained)
    job.write.json(job.settings["model_files"], job.output[0])
