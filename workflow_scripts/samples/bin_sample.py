from talktag.figures.samples import fraction_by_bin
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    job.write.table(bins := job.table("bins"), job.output.csv)
    job.write.figure(fraction_by_bin(bins, job.table("summary").iloc[0]), job.output.figure)
