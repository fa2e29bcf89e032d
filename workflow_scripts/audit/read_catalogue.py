from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from talktag.catalogue.table import catalogue_blocks
from talktag.files.blocks import MANY_ROWS, stream
from talktag.files.outputs import SIMULATED
from talktag.images.lists import append_images
from talktag.machine.disk import atomic
from talktag.workflow.job import running
from talktag.workflow.job_settings import ReadCatalogue

with running(ReadCatalogue) as job:
    settings, notes = job.settings, list[str]()
    columns = [name for image in settings.images for name in image.columns]
    folders = Path(settings.root), Path(settings.downloads)

    def located() -> Iterator[pd.DataFrame]:
        for rows in catalogue_blocks(settings.catalogue, columns, settings.split_column):
            images = {image.name: image.locate(rows, *folders) for image in settings.images}
            append_images(listed, rows.subjects["subject_id"].tolist(), images)
            notes.append(rows.note)
            yield rows.subjects

    with atomic(job.output.images) as listed:
        job.write.blocks(located(), job.output.subjects)
    job.write.blocks(
        stream([job.output.subjects], rows=MANY_ROWS, columns=["subject_id", "ra", "dec"]), job.output.understood
    )
    job.write.text(f"{SIMULATED}.\n" * job.write.simulated + f"{notes[-1]}\n", job.output.note)
    job.say(notes[-1])
