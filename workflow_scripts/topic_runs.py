from snakemake_job import running
from talktag.topics.benchmark import cross_validate
from talktag.topics.rated import load_features

with running() as job:
    settings = job.settings
    seeds = range(settings["seed"], settings["seed"] + settings["runs"])[int(job.wildcards.shard) :: settings["parts"]]
    labels = load_features(job.input.features)
    job.write.table(cross_validate(labels, settings["folds"], settings["epochs"], seeds), job.output[0])
