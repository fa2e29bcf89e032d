from snakemake_job import running
from talktag.images.manifest import spot_check
from talktag.workflow.image_lists import read_image_list

with running() as job:
    if job.wildcards.scope == "catalogue":
        spot_check(read_image_list(job.input[0]))
    job.write.json(job.settings["images"], job.output[0])
