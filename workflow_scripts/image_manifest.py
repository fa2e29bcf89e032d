from snakemake_job import running
from talktag.images.manifest import inspect_images, require_most

with running() as job:
    labelled, name = job.table("labelled"), job.wildcards.image
    manifest = inspect_images(labelled["subject_id"], labelled[f"path:{name}"], job.threads)
    require_most(manifest, name)
    job.write.table(manifest, job.output[0])
