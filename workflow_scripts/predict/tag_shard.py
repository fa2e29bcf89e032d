from pathlib import Path

from talktag.models.folder import load_models
from talktag.prediction.answers import Answers
from talktag.prediction.shards import tag_shard
from talktag.prediction.tagger import Tagger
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
    tag_shard(answers, job.input.parts, job.output.tagged, *shard, held_out=job.table_if_any("held_out"))
