import pandas as pd

from talktag.samples.making import DIGEST
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    job.write.table(pd.concat(map(pd.read_parquet, job.input)).drop(columns=DIGEST), *job.output)
