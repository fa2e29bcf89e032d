from snakemake_job import running
from talktag.images.download import Downloader
from talktag.workflow.image_lists import read_image_list

with running() as job:
    wanted = ((url, path) for _, path, url in read_image_list(job.input[0]) if url)
    failed = Downloader().fetch_all(wanted)
    job.write.text(f"{len(failed)} failed\n", job.output[0])
    # Always the same, so that another project with this cache reruns nothing here.
    job.write.text("", job.output[1])
