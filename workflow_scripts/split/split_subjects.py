from talktag.dataset.funnel import pins, remarks, select_subjects
from talktag.dataset.lock import Lock
from talktag.files.outputs import SIMULATED
from talktag.images.lists import entries, problems
from talktag.workflow.job import running
from talktag.workflow.job_settings import SplitSubjects

with running(SplitSubjects) as job:
    split, manifests, lock = job.settings.split, job.input.manifests, Lock(job.wildcards.dataset)
    with lock.exclusively() as held:
        selection = select_subjects(
            job.table("forum_subjects"), job.table("pairs"), entries(*manifests), list(job.targets), split, held.split
        )
        lock.hold(split=selection.held)
    job.write.table(selection.dataset, *job.output.get("dataset", []))
    job.write.table(selection.text_only, *job.output.get("text_only", []))
    job.write.table(selection.funnel, *job.output.funnel)
    job.write.table(problems(entries(*manifests)), job.output.problems)
    lines = f"# {SIMULATED}.\n" if job.write.simulated else ""
    lines += (
        f"# The cuts and targets of `{job.wildcards.dataset}`, as settings that can replace its `split` and `tags`:\n"
    )
    lines += pins(job.targets, job.settings.tags, selection.held)
    job.write.text(lines, job.output.pins)
    sizes, *amiss = remarks(selection.funnel, split)
    job.say(*(amiss if job.output.get("dataset") else [sizes, *amiss]))
