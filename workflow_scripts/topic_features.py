from snakemake_job import running
from talktag.config import TopicRatings
from talktag.topics.features import Describer
from talktag.topics.paper_data import read_ratings
from talktag.topics.rated import save_features

with running() as job:
    ratings = read_ratings(TopicRatings(**job.settings["topic_ratings"]))
    describer = Describer.from_files(dict(job.input.items()), job.hardware(), job.cache)
    job.write.table(ratings, job.output.ratings)
    save_features(describer.describe(ratings), job.output.features)
