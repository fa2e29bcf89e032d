from snakemake_job import running
from talktag.prediction.subjects import sample_background
from talktag.workflow.image_lists import write_image_list

with running() as job:
    background = sample_background(job.table("catalogue"), job.settings["size"])
    job.write.table(background, job.output.background)
    write_image_list(background, job.output.images)
