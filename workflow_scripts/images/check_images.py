from talktag.images.lists import check_images, entries, require_most, write_images
from talktag.images.mosaics import NOT_COVERED
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    name = job.wildcards.image
    listed = {subject_id: own[name] for subject_id, own in entries(job.input[0])}
    checked = check_images(listed.values(), job.threads)
    # A catalogue may well cover more sky than the tiles do.
    require_most([each for each in checked if each not in NOT_COVERED], name)
    write_images(job.output[0], listed, {name: checked})
