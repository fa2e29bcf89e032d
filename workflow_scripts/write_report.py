from snakemake_job import running
from talktag.report.page import render_report

with running() as job:
    job.write.text(render_report(dict(job.input.items()), job.settings["config"]), job.output[0])
