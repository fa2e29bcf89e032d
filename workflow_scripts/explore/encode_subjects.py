from talktag.explore.encoding import SubjectEncoder, sample_images
from talktag.images.lists import entries
from talktag.machine.checkpoints import read_checkpoint
from talktag.tagging.listing import stream_with_images
from talktag.workflow.job import running
from talktag.workflow.job_settings import Kinds

with running(Kinds) as job:
    sample = sample_images(entries(*job.input.images))
    encode = SubjectEncoder(read_checkpoint(job.input.encoder), job.settings.kinds, sample, job.hardware(), job.cache)
    blocks = stream_with_images(
        job.input.subjects, job.input.images, int(job.wildcards.shard), int(job.wildcards.shards)
    )
    job.write.blocks((encode(*block) for block in blocks), job.output[0])
