from pathlib import Path

from talktag.encoders.checkpoints import read_checkpoint
from talktag.learners.base import merge_folds
from talktag.models.description import ModelInfo
from talktag.models.fields_of_view import common_fields
from talktag.models.folder import ModelSet, save_models
from talktag.models.model import assemble
from talktag.models.scored import load_scored
from talktag.models.training_data import load_training_data
from talktag.workflow.job import running
from talktag.workflow.job_settings import Fuse

with running(Fuse) as job:
    settings, data = job.settings, load_training_data(job.settings.data)
    inputs = settings.inputs | {
        name: settings.inputs[name].model_copy(update={"checkpoint": read_checkpoint(record)})
        for name, record in settings.encoders.items()
    }
    info = ModelInfo(
        recipe=job.wildcards.recipe,
        name=job.wildcards.model,
        text=settings.text,
        inputs=inputs,
        calibrated=settings.fused,
    )
    learners = [merge_folds(list(map(load_scored, folds))) for folds in settings.learners]
    model, probabilities = assemble(learners, data.examples, info)
    job.write.table(data.scores(probabilities, model.thresholds), job.output.scores)
    rates, fields = data.examples.labels.majorities().rates().tolist(), common_fields(data.examples.inputs.images)
    trained = ModelSet(data.examples.spellings, rates, [model], job.write.simulated, fields=fields)
    save_models(trained, Path(job.output.model[0]).parent)
