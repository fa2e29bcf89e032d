from pathlib import Path

from snakemake_job import running
from talktag.files.outputs import read_json
from talktag.models.folder import ModelSet, save_models
from talktag.models.loading import load_training_data
from talktag.models.member import load_scored
from talktag.models.model import assemble, merge_folds

with running() as job:
    data = load_training_data({"dataset": job.input.dataset, "targets": job.input.targets})
    checkpoints = {name: read_json(path) for name, path in job.named("encoder_").items()}
    model, probabilities = assemble(
        [merge_folds([load_scored(path) for path in paths]) for paths in job.named("member_").values()],
        data.examples,
        job.settings["fused"],
        recipe=job.wildcards.recipe,
        name=job.wildcards.model,
        text=job.settings["text"],
        inputs={name: spec | {"checkpoint": checkpoints.get(name)} for name, spec in job.settings["inputs"].items()},
    )
    job.write.table(data.scores(probabilities, model.thresholds), job.output.scores)
    trained = ModelSet(
        data.examples.spellings, data.examples.labels.mean(axis=0).tolist(), [model], job.write.simulated
    )
    save_models(trained, Path(job.output.description).parent)
