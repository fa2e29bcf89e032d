import sys

from talktag.dataset.lock import Lock
from talktag.forum.boards import BoardError
from talktag.forum.comments import read_forum
from talktag.labels.source import hashtag_statements
from talktag.settings.sections import Forum
from talktag.workflow.job import running

with running(Forum) as job:
    lock = Lock(job.wildcards.dataset)
    try:
        forum = read_forum(job.settings, lock.read().boards)
    except BoardError as error:  # past the log, which gets shared
        sys.exit(f"\ntalktag: error: {error}\n")
    if job.settings.only_excludes:
        with lock.exclusively():
            lock.hold(boards=forum.known_boards)
    job.write.table(forum.comments, job.output.comments)
    job.write.table(hashtag_statements(forum.hashtags), job.output.hashtags)
    job.write.table(forum.uses, job.output.uses)
    job.write.table(forum.denials, job.output.denials)
    job.write.table(forum.counts, job.output.counts)
    job.write.table(forum.boards, job.output.boards)
    used = forum.boards[forum.boards["used"]][["board", "comments"]]
    job.write.json({"counts": forum.counts.to_numpy().tolist(), "boards": used.to_numpy().tolist()}, job.output.summary)
    job.say(*forum.messages)
