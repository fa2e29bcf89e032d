from talktag.encoders.embedder import Embedder
from talktag.explore.settings import text_spec
from talktag.explore.vectors import VECTOR, as_cells, directions
from talktag.files.blocks import stream
from talktag.machine.checkpoints import read_checkpoint
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    embed = Embedder(text_spec(read_checkpoint(job.input.encoder)), job.hardware(), job.cache)
    encoded = (
        rows.drop(columns="text").assign(**{VECTOR: as_cells(directions(embed(rows["text"].tolist())))})
        for rows in stream([job.input.passages], int(job.wildcards.shard), int(job.wildcards.shards))
    )
    job.write.blocks(encoded, job.output[0])
