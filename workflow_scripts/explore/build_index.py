from talktag.explore.building import indexed
from talktag.explore.settings import Description, is_resnet_18
from talktag.files.outputs import without_home
from talktag.machine.checkpoints import read_checkpoint
from talktag.workflow.job import running
from talktag.workflow.job_settings import Kinds

with running(Kinds) as job:
    job.write.blocks(indexed(job.input.shards), job.output.subjects)
    encoder = read_checkpoint(job.input.encoder) if job.input.encoder else None
    network = next(filter(is_resnet_18, map(read_checkpoint, job.input.network)), None)
    described = Description(
        kinds=job.settings.kinds, text_encoder=encoder, network=network, simulated=job.write.simulated
    )
    job.write.text(without_home(described.model_dump_json(indent=1)), job.output.description)
