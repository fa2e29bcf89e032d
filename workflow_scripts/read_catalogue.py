from pathlib import Path

from snakemake_job import running
from talktag.catalogue.table import read_catalogue
from talktag.config import Catalogue, Image

with running() as job:
    settings = job.settings
    images = [Image(**image) for image in settings["images"]]
    catalogue = read_catalogue(
        Catalogue(**settings["catalogue"]),
        Path(settings["root"]),
        images,
        settings["split_column"],
        settings["downloads"],
    )
    job.write.table(catalogue, job.output[0])
