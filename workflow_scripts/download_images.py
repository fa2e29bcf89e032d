from snakemake_job import running
from talktag.images.download import Downloader
from talktag.workflow.image_lists import read_image_list

with running() as job:
    wanted = ((url, path) for _, path, url in read_image_list(job.input[0]) if url)
    failed = Downloader().fetch_all(wanted)
    for path in job.output:
        job.write.text(f"{len(failed)} failed\n", path)
