import shutil
from pathlib import Path

from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    (folder := Path(job.output[0])).mkdir()
    for path in set(job.input) - {job.input.checked}:
        shutil.copyfile(path, folder / Path(path).name)
