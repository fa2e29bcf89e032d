from snakemake_job import running
from talktag.embeddings.checkpoints import Checkpoint
from talktag.files.outputs import read_json
from talktag.models.fine_tuning import fine_tune, score_unseen
from talktag.models.loading import load_training_data
from talktag.models.member import save_scored

with running() as job:
    data, fold, hardware = load_training_data(dict(job.input.items())), int(job.wildcards.fold), job.hardware()
    checkpoint = Checkpoint(**read_json(job.input.encoder))
    member = fine_tune(data.examples, job.settings["inputs"], job.settings["settings"], fold, checkpoint, hardware)
    save_scored(
        member, [score_unseen(member, fold, data.examples, hardware), member.score(data.test, hardware)], job.output[0]
    )
