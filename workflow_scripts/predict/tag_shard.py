from pathlib import Path

from talktag.model.folder import load_models
from talktag.model.predictions import Predictions
from talktag.tagging.answers import Answers, tag_shard
from talktag.tagging.tagger import Tagger
from talktag.workflow.job import running
from talktag.workflow.job_settings import Tagging

with running(Tagging) as job:
    model = Path(job.settings.model)
    answers = Answers(
        job.answers,
        model,
        job.settings.kinds,
        str(job.params.precision),
        lambda: Tagger(load_models(model), job.hardware(), job.cache),
    )
    shard = int(job.wildcards.shard), int(job.wildcards.shards)
    held_out = Predictions.from_table(job.table("held_out")) if job.input.held_out else None
    tag_shard(answers, job.input.parts, job.output.tagged, *shard, held_out)
