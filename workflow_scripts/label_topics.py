from pathlib import Path

import pandas as pd

from snakemake_job import running
from talktag.config import TopicRatings, Topics
from talktag.files.outputs import read_json
from talktag.tags.targets import attach_targets
from talktag.topics.candidates import forum_phrases, propose, read_titles
from talktag.topics.features import Describer
from talktag.topics.labels import coverage, gallery, label_topics, rate
from talktag.topics.paper_data import read_ratings
from talktag.topics.sheets import picture_page, rating_sheet, read_sheets

with running() as job:
    settings, root, kinds = Topics(**job.settings["topics"]), Path(job.settings["root"]), dict(job.settings["kinds"])
    targets = read_json(job.input.targets)
    subjects = attach_targets(job.table("subjects").query("comments > 0"), job.table("subject_tags"), list(targets))
    topics, weights = job.table("topics"), job.table("weights")
    image = next(iter(kinds), None)
    pictures = subjects.set_index("subject_id")[f"path:{image}"].dropna() if image else pd.Series(dtype="str")
    sheets = read_sheets([root / name for name in settings.ratings], settings.encoding, pictures)
    paper = read_ratings(TopicRatings(**job.settings["topic_ratings"])) if job.settings["topic_ratings"] else None
    describer = Describer.from_files(dict(job.input.items()), job.hardware(), job.cache)
    if settings.titles:
        pool = read_titles(root / settings.titles, settings.encoding)
    else:
        pool = forum_phrases(job.table("comments"), job.table("hashtags"))

    candidates = propose(topics, weights, pool, pictures, describer)
    candidates = rate(candidates, pd.concat([sheets, paper]), describer, job.settings["seed"])
    labelled = coverage(label_topics(topics, candidates), weights, subjects, targets)
    job.write.table(labelled, job.output.topics)
    job.write.table(candidates[["topic", "kind", "label", "relevance", "rating"]], job.output.candidates)
    job.write.table(rating_sheet(candidates, job.settings["seed"]), job.output.sheet)
    job.write.text(picture_page(candidates, kinds.get(image, ""), job.write.simulated), job.output.pictures)
    job.write.json(gallery(labelled, candidates), job.output.gallery)
