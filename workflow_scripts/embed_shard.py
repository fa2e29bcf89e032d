from snakemake_job import running
from talktag.embeddings.checkpoints import Checkpoint
from talktag.embeddings.embedder import Embedder, text_digest
from talktag.embeddings.files import write_vectors
from talktag.files.outputs import read_json

with running() as job:
    if job.wildcards.input == "text":
        rows = job.table("labelled", ["subject_id"]).merge(job.table("texts")).rename(columns={"text": "item"})
        rows["digest"] = [text_digest(text) for text in rows["item"]]
    else:
        rows = job.table("manifest").query("problem == ''").rename(columns={"path": "item"})
    # By content, so that equal inputs meet in one shard.
    rows = rows.loc[
        [int(digest[:8], 16) % int(job.wildcards.shards) == int(job.wildcards.shard) for digest in rows["digest"]]
    ]
    embed = Embedder(Checkpoint(**read_json(job.input.encoder)), job.settings["input"], job.hardware(), job.cache)
    write_vectors(job.output[0], rows["subject_id"], embed(rows["item"].tolist(), rows["digest"].tolist()))
