from pathlib import Path

from snakemake_job import running
from talktag.config import Forum
from talktag.forum.comments import read_forum

with running() as job:
    forum = read_forum(Forum(**job.settings["forum"]), Path(job.settings["root"]))
    for name, table in vars(forum).items():
        job.write.table(table, job.output[name])
    job.write.json(
        {"counts": forum.counts.to_numpy().tolist(), "boards": forum.boards.to_numpy().tolist()}, job.output.summary
    )
