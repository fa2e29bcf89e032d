from talktag.evaluation.bootstrap import evaluate
from talktag.model.predictions import Predictions
from talktag.workflow.job import running
from talktag.workflow.job_settings import Seeded

with running(Seeded) as job:
    held_out, tags = job.table("held_out"), list(job.targets)
    scores = Predictions.from_table(held_out).long_form(tags)
    results = evaluate(job.table("dataset"), tags, {("catalogue", "tagger"): scores}, job.settings.seed)
    job.write.table(results.per_tag, job.output.per_tag, job.output.per_tag_csv)
    job.write.table(results.summary, job.output.summary, job.output.summary_csv)
