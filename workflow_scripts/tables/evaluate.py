from talktag.evaluation.bootstrap import evaluate, read_test_scores
from talktag.workflow.job import running
from talktag.workflow.job_settings import Seeded

with running(Seeded) as job:
    results = evaluate(job.table("dataset"), list(job.targets), read_test_scores(job.input.scores), job.settings.seed)
    job.write.table(results.per_tag, job.output.per_tag, job.output.per_tag_csv)
    job.write.table(results.summary, job.output.summary, job.output.summary_csv)
    job.write.table(results.comparisons, job.output.comparisons, job.output.comparisons_csv)
