from pathlib import Path

from talktag.images.lists import entries, images_of
from talktag.model.folder import load_models
from talktag.tagging.candidates import most_similar
from talktag.tagging.parts import images_in, parts_of
from talktag.tagging.tagger import Tagger
from talktag.workflow.job import running
from talktag.workflow.job_settings import FindSimilar

with running(FindSimilar) as job:
    tagger, kinds = Tagger(load_models(Path(job.settings.model)), job.hardware(), job.cache), job.settings.kinds
    rows = job.table("queries")
    queries = tagger.subjects(rows, images_of(entries(*job.input.images), rows["subject_id"].tolist()), kinds)
    blocks = (tagger.subjects(part, images_in(part), kinds) for part in parts_of(job.input.parts))
    job.write.table(most_similar(tagger, queries, blocks, job.settings.count), job.output[0])
