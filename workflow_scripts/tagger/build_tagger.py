from dataclasses import replace
from itertools import compress
from pathlib import Path

import pandas as pd

from talktag.images.lists import entries, images_of
from talktag.labels.pairs import positive_only_tags
from talktag.model.folder import load_models, save_models
from talktag.tagging.tagger import Tagger
from talktag.training.calibration import calibrate
from talktag.training.distillation import distil
from talktag.training.files import load_fit, load_subjects
from talktag.training.folds import merge_folds
from talktag.training.fusion import Trained
from talktag.training.method import LEARNED_NOTHING, gather, shortlist
from talktag.workflow.job import running
from talktag.workflow.job_settings import BuildTagger

with running(BuildTagger) as job:
    settings, hardware, rows, tags = job.settings, job.hardware(), job.table("background"), list(job.targets)
    images = images_of(entries(*job.input.images), rows["subject_id"].tolist())
    positive_only = list(compress(tags, positive_only_tags(job.table("pairs"), tags)))
    networks = [merge_folds(list(map(load_fit, folds))) for folds in settings.networks]
    saved, models = [load_models(each.description.parent) for each in settings.candidates], []
    for best in shortlist([each.models[0] for each in saved]):
        files, tagger, model = (
            settings.candidates[best],
            Tagger(saved[best], hardware, job.cache),
            saved[best].models[0],
        )
        subjects, untagged = load_subjects(files.data), tagger.subjects(rows, images, settings.kinds)
        scores = pd.read_parquet(files.scores).pivot(index="subject_id", columns="tag", values="probability")
        answers = model.answers(scores.index.to_numpy(object), scores[tags].to_numpy())
        subjects = replace(subjects, targets=replace(subjects.targets, positive_only=positive_only)).with_untagged(
            tagger.encoding.whole(model.info, untagged), (rows["weight"] * rows["discussed"]).to_numpy()
        )
        calibrated = calibrate(Trained(model, subjects, answers), settings.seed, hardware)
        models.append(distil(calibrated, networks, settings.single_network, hardware))
    trained, held_out = gather(models, subjects, hardware)
    if not any(model.learners for model in trained.models):
        job.say(LEARNED_NOTHING)
    save_models(replace(trained, simulated=job.write.simulated), Path(job.output.model[0]).parent)
    job.write.table(held_out.table(), job.output.held_out)
