from pathlib import Path

import pandas as pd

from talktag.catalogue.own_columns import OwnColumns, read_binned
from talktag.figures.samples import purity_and_completeness
from talktag.labels.verdict_files import meaning_among, read_verdicts
from talktag.samples import check_file
from talktag.samples.making import BINNED, DIGEST, make_sample, read_probabilities
from talktag.samples.summary import of_vetted_list, short_line, write_sample
from talktag.settings.sections import MakeSample, TagNames
from talktag.workflow.job import running

with running(MakeSample) as job:
    settings, by = job.settings, job.settings.sample.by
    known = TagNames(names=[name for names in job.targets.values() for name in names], corrections=settings.corrections)
    files, meaning = [*check_file.edited(settings), *settings.verdicts], meaning_among(known, settings.encoding)
    catalogue = read_probabilities(job.input.catalogue, list(job.targets), settings.sample.tag)
    if by:
        catalogue[BINNED] = read_binned(job.input.columns, by.column, catalogue["subject_id"])
    verdicts = read_verdicts(files, settings.encoding, meaning=meaning)
    made = make_sample(catalogue, verdicts, settings.sample, Path(settings.draws))
    for advice in check_file.offer(made.to_check, settings, job.write):
        made.summary["status"] += f"; {advice}"
    summary = job.write.marked(made.summary).iloc[0]

    own = OwnColumns.read(job.input.columns, pd.concat([made.subjects, made.vetted])["subject_id"])
    for rows, header, (csv, fits) in (
        (made.subjects, summary, job.output.sample),
        (made.vetted, of_vetted_list(summary), job.output.vetted),
    ):
        job.write.table(rows := own.beside(rows), csv)
        write_sample(job.write.marked(rows), header, fits, own.about)
    job.write.figure(purity_and_completeness(made.curve, summary), job.output.figure)
    bins = pd.DataFrame() if made.bins is None else made.bins
    job.write.table(bins.assign(column=by.column, unit=own.unit_of(by.column)) if by else bins, job.output.bins)
    job.write.table(made.summary.assign(**{DIGEST: made.digest}), job.output.summary)
    job.say(short_line(summary))
