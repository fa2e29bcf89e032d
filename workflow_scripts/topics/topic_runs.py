from talktag.topics.raters import cross_validate
from talktag.topics.ratings import load_features
from talktag.workflow.job import running
from talktag.workflow.job_settings import TopicRuns

with running(TopicRuns) as job:
    runs = cross_validate(
        load_features(job.input.features), job.settings.folds, job.settings.epochs, job.settings.seeds
    )
    job.write.table(runs, job.output[0])
