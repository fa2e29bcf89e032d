from pathlib import Path

from snakemake_job import running
from talktag.models.folder import save_models
from talktag.prediction.building import Candidate, build_tagger
from talktag.tagger import with_digests

with running() as job:
    candidates = [Candidate(**candidate) for candidate in job.settings["candidates"]]
    untagged = with_digests(job.table("background"), job.settings["kinds"], job.threads)
    trained, held_out = build_tagger(candidates, untagged, job.hardware(), job.cache, job.settings["seed"])
    save_models(trained, Path(job.settings["folder"]))
    job.write.table(held_out, job.output.held_out)
