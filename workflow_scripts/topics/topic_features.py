from talktag.topics.features import Describer
from talktag.topics.ratings import read_ratings, save_features
from talktag.workflow.job import running
from talktag.workflow.job_settings import TopicFeatures

with running(TopicFeatures) as job:
    assert job.settings.ratings
    ratings = read_ratings(job.settings.ratings)
    describer = Describer.from_files(job.settings.encoders, job.hardware(), job.cache)
    job.write.table(ratings[["topic", "kind", "rating"]], job.output.ratings)
    save_features(describer.describe(ratings), job.output.features)
