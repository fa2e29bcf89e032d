from snakemake_job import running
from talktag.evaluation.bootstrap import evaluate
from talktag.evaluation.scores import read_test_scores
from talktag.files.outputs import read_json

with running() as job:
    results = evaluate(
        job.table("dataset"),
        list(read_json(job.input.targets)),
        read_test_scores(job.input.scores),
        job.settings["seed"],
    )
    for name, table in vars(results).items():
        job.write.table(table, job.output[name])
        job.write.table(table, job.output[f"{name}_csv"])
