from pathlib import Path

from talktag.figures.samples import purity_and_completeness
from talktag.labels.verdict_files import meaning_among, read_verdicts
from talktag.samples import check_file
from talktag.samples.making import make_sample, read_probabilities
from talktag.samples.summary import short_line, write_sample
from talktag.settings.sections import MakeSample, TagNames
from talktag.workflow.job import running

with running(MakeSample) as job:
    settings = job.settings
    known = TagNames(names=[name for names in job.targets.values() for name in names], corrections=settings.corrections)
    files, meaning = [*check_file.edited(settings), *settings.verdicts], meaning_among(known, settings.encoding)
    made = make_sample(
        read_probabilities(job.input.catalogue, list(job.targets), settings.sample.tag),
        read_verdicts(files, settings.encoding, meaning=meaning),
        settings.sample,
        Path(settings.draws),
    )
    for advice in check_file.offer(made.to_check, settings, job.write):
        made.summary["status"] += f"; {advice}"
    summary = job.write.marked(made.summary).iloc[0]
    job.write.table(made.subjects, job.output.csv)
    write_sample(job.write.marked(made.subjects), summary, job.output.fits)
    job.write.figure(purity_and_completeness(made.curve, summary), job.output.figure)
    job.write.table(made.summary, job.output.summary)
    job.say(short_line(summary))
