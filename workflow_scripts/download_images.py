from snakemake_job import running
from talktag.images.download import Downloader
from talktag.workflow.image_lists import read_image_list

with running() as job:
    wanted = ((url, path) for _, path, url in read_image_list(job.input[0]) if url)
    job.write.json(Downloader().fetch_all(wanted), job.output[0])
    job.write.text("", job.output[1])
