import pandas as pd

from talktag.images.lists import entries
from talktag.labels.pairs import attach_targets
from talktag.topics.features import Describer
from talktag.topics.labels import coverage, forum_phrases, gallery, label_topics, propose, rate, read_titles
from talktag.topics.ratings import picture_page, rating_sheet, read_ratings, read_sheets
from talktag.workflow.job import running
from talktag.workflow.job_settings import LabelTopics

with running(LabelTopics) as job:
    settings, own = job.settings, job.settings.topics
    subjects = attach_targets(job.table("subjects").query("comments > 0"), job.table("pairs"), list(job.targets))
    topics, weights, discussed = job.table("topics"), job.table("weights"), set(subjects["subject_id"])
    image, kind = next(iter(settings.kinds.items()), ("", ""))
    pictures = {
        subject_id: images[image] for subject_id, images in entries(*job.input.images) if subject_id in discussed
    }
    ratings = [
        read_sheets(own.ratings, own.encoding, pictures),
        *([read_ratings(settings.ratings)] if settings.ratings else []),
    ]
    describer = Describer.from_files(settings.encoders, job.hardware(), job.cache)
    pool = (
        read_titles(own.titles, own.encoding)
        if own.titles
        else forum_phrases(job.table("comments"), job.table("hashtags"))
    )

    candidates = rate(propose(topics, weights, pool, pictures, describer), pd.concat(ratings), describer, settings.seed)
    labelled = coverage(label_topics(topics, candidates), weights, subjects, job.targets)
    job.write.table(labelled, job.output.topics)
    job.write.table(candidates[["topic", "kind", "label", "relevance", "rating"]], job.output.candidates)
    job.write.table(rating_sheet(candidates, settings.seed), job.output.sheet)
    job.write.text(picture_page(candidates, kind, job.write.simulated), job.output.pictures)
    job.write.table(gallery(labelled, candidates), job.output.gallery)
