from talktag.evaluation.bootstrap import read_test_scores, richest
from talktag.evaluation.paper_tables import rarest_first
from talktag.figures.results import f1_against_frequency, precision_recall
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    dataset, tags = job.table("dataset"), list(job.targets)
    scores = read_test_scores(job.input.scores)
    job.write.figure(f1_against_frequency(job.table("per_tag"), rarest_first(dataset, tags)), job.output.f1)
    job.write.figure(
        precision_recall(dataset, tags, {key: scores[key] for key in richest(list(scores)).items()}), job.output.curves
    )
