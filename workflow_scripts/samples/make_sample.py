from pathlib import Path

from talktag.figures.samples import purity_and_completeness
from talktag.labels.verdict_files import read_verdicts
from talktag.samples import check_file
from talktag.samples.making import make_sample, read_probabilities
from talktag.samples.summary import short_line, write_sample
from talktag.settings.samples import MakeSample
from talktag.workflow.job import running

with running(MakeSample) as job:
    settings = job.settings
    in_place = check_file.filled_in(settings)
    made = make_sample(
        read_probabilities(job.input.catalogue, list(job.targets), settings.sample.tag),
        read_verdicts([*in_place, *settings.verdicts], settings.encoding),
        settings.sample,
        Path(settings.draws),
        [check_file.ADVICE.format(path) for path in in_place],
    )
    summary = job.write.marked(made.summary).iloc[0]
    check_file.offer(made.to_check, settings, job.write)
    job.write.table(made.subjects, job.output.csv)
    write_sample(job.write.marked(made.subjects), summary, job.output.fits)
    job.write.figure(purity_and_completeness(made.curve, summary), job.output.figure)
    job.write.table(made.summary, job.output.summary)
    job.say(short_line(summary))
