from snakemake_job import running
from talktag.evaluation.paper_tables import rarest_first
from talktag.evaluation.scores import read_test_scores, richest
from talktag.figures.results import f1_against_frequency, precision_recall
from talktag.files.outputs import read_json

with running() as job:
    dataset, tags = job.table("dataset"), list(read_json(job.input.targets))
    scores = read_test_scores(job.input.scores)
    job.write.figure(f1_against_frequency(job.table("per_tag"), rarest_first(dataset, tags)), job.output.f1)
    job.write.figure(
        precision_recall(dataset, tags, {key: scores[key] for key in richest(list(scores)).items()}), job.output.curves
    )
