from pathlib import Path

from talktag.images.lists import entries, images_of
from talktag.labels.pairs import positive_only_tags
from talktag.learners.base import merge_folds
from talktag.models.folder import save_models
from talktag.models.scored import load_scored
from talktag.prediction.building import build_tagger
from talktag.prediction.single_network import SingleNetwork
from talktag.workflow.job import running
from talktag.workflow.job_settings import BuildTagger

with running(BuildTagger) as job:
    settings, untagged = job.settings, job.table("background")
    sparing = positive_only_tags(job.table("pairs"), list(job.targets))
    images = images_of(entries(*job.input.images), untagged["subject_id"].tolist())
    networks = [merge_folds(list(map(load_scored, folds))) for folds in settings.networks]
    single = SingleNetwork(networks, settings.forced) if networks else None
    trained, held_out = build_tagger(
        settings.candidates, single, untagged, images, settings.kinds, sparing, job.hardware(), job.cache, settings.seed
    )
    save_models(trained, Path(job.output.model[0]).parent)
    job.write.table(held_out, job.output.held_out)
