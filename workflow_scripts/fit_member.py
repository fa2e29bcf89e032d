from snakemake_job import running
from talktag.models.loading import load_training_data
from talktag.models.member import learner, save_scored

with running() as job:
    data = load_training_data(dict(job.input.items()))
    fit = learner(job.settings["learner"]).fit(data.examples, job.settings["inputs"], job.settings["settings"])
    known = fit.member.score(data.examples.inputs) if fit.held_out is None else fit.held_out
    save_scored(fit.member, [known, fit.member.score(data.test)], job.output[0])
