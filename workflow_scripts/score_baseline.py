from snakemake_job import running
from talktag.models.baselines import baseline_probabilities
from talktag.models.loading import load_training_data

with running() as job:
    data = load_training_data(dict(job.input.items()))
    job.write.table(data.scores(baseline_probabilities(job.wildcards.model, data), 0.5), job.output[0])
