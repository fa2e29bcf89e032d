from functools import partial
from pathlib import Path

import pandas as pd

from talktag.dataset.lock import Lock
from talktag.dataset.top_targets import with_top_targets
from talktag.errors import sample
from talktag.files.ids import among
from talktag.labels.advice import advise
from talktag.labels.pairs import NO_STATEMENTS, rank_pairs, unused_verdicts
from talktag.labels.spelling import read_corrections
from talktag.labels.targets import clean_tags, targets_of_model
from talktag.model.description import read_description
from talktag.workflow.job import running
from talktag.workflow.job_settings import CleanTags

with running(CleanTags) as job:
    settings, model = job.settings.tags, job.settings.model
    corrections = read_corrections(settings.corrections, settings.encoding) if settings.corrections else {}
    targets = targets_of_model(read_description(Path(model)).targets, settings.targets) if model else settings.targets
    statements = NO_STATEMENTS if (found := job.table_if_any("statements")) is None else found
    clean = partial(
        clean_tags,
        statements,
        top=settings.top,
        corrections=corrections,
        training=not model,
        ignore=settings.ignore,
        min_volunteers=settings.min_volunteers,
    )
    if split := job.settings.split:
        subjects = pd.read_parquet(job.input.subjects, filters=[("status", "==", "matched")])
        tagged = subjects[among(subjects["key"], statements["key"][statements["positive_only"].astype(bool)])]
        cleaned = with_top_targets(clean, tagged, settings, split, Lock(job.wildcards.dataset))
        # Here the only named targets are those that the review page adds to the most used.
        if added := [each for each in targets if cleaned.vocabulary.cleaned(each.name) not in cleaned.target_of]:
            cleaned = clean([*cleaned.targets, *added])
    else:
        cleaned = clean(targets)
    advice = advise(cleaned, settings.targets, settings.ignore)
    job.write.table(cleaned.audit, job.output.audit, job.output.decisions)
    job.write.table(cleaned.support, job.output.support)
    job.write.table(advice.near_misses, job.output.near_misses, job.output.undecided)
    job.write.table(advice.related, job.output.related)
    job.write.table(cleaned.subject_tags, job.output.subject_tags)
    job.write.table(rank_pairs(cleaned.statements, cleaned.audit), job.output.pairs)
    job.write.json({target.name: target.spellings for target in cleaned.targets}, job.output.targets)
    job.say(*advice.messages)
    if unused := unused_verdicts(statements, [target.name for target in cleaned.targets]):
        job.say(
            f"Verdicts on {sample(unused, 10)} name no target. Only a yes to a tag under a target's `from` is used."
        )
