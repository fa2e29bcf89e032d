from talktag.encoders.embedder import Embedder, digest_of
from talktag.encoders.vectors import write_vectors
from talktag.images.lists import entries
from talktag.images.refs import Located
from talktag.machine.checkpoints import read_checkpoint
from talktag.settings.inputs import TEXT, InputSpec
from talktag.workflow.job import running

with running(InputSpec) as job:
    name, shard, shards = job.wildcards.input, int(job.wildcards.shard), int(job.wildcards.shards)
    items: dict[str, str | Located]
    if name == TEXT:
        items = dict(job.table("labelled").merge(job.table("content"))[["subject_id", "text"]].to_numpy())
    else:
        items = {subject_id: own[name] for subject_id, own in entries(job.input.content)}
    # By content, so that equal inputs meet in one shard.
    items = {
        key: item
        for key, item in items.items()
        if (digest := digest_of(item)) and int(digest[:8], 16) % shards == shard
    }
    spec = job.settings.model_copy(update={"checkpoint": read_checkpoint(job.input.encoder)})
    hardware = job.hardware().quickest() if job.wildcards.recipe == "paper" else job.hardware()
    write_vectors(job.output[0], list(items), Embedder(spec, hardware, job.cache)(list(items.values())))
