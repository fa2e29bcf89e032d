# The names that users ask for.

WITH_FORUM = [name for name, dataset in PLAN.datasets.items() if dataset.forum]
# Finding more of a target starts from its labels. A few verdicts alone must not stand in the way of exploring.
WITH_TARGETS = [
    name
    for name, dataset in PLAN.datasets.items()
    if name in PLAN.trained and dataset.tags.targets and (dataset.forum or dataset.label_sources)
]
PREDICTIONS = {
    name: outputs(
        [name], rules.gather_predictions, rules.rank_candidates, *([rules.find_similar] if dataset.predict.like else [])
    )
    for name, dataset in PLAN.datasets.items()
    if name in PLAN.trained or dataset.model
}
EXPLORED = [name for name in PLAN.datasets if name not in PLAN.only_counted]
# As an input, each says why a target can give nothing.
REFUSAL = [lambda wildcards: or_exit(PLAN.refuse_unlabelled)] if PLAN.unlabelled or PLAN.only_counted else []
NEEDS_LABELS = [] if PLAN.trained else REFUSAL
NEEDS_A_MODEL = [] if PREDICTIONS else REFUSAL
made_by = lambda *targets: [path for each in targets for path in each.input if isinstance(path, str)]
indexes = lambda names: [
    *outputs(names, rules.build_index),
    *outputs([name for name in names if name in WITH_FORUM], rules.list_comments, rules.gather_passages),
    *expand(own_columns("every"), dataset=[name for name in names if PLAN.datasets[name].catalogue]),
]


localrules:
    all,
    audit,
    digest,
    embed,
    train,
    tables,
    report,
    predict,
    samples,
    explore,
    topics,
    topic_benchmark,
    reproduce,
    export,
    everything,


rule audit:
    input:
        outputs(PLAN.datasets, rules.crossmatch),
        outputs(WITH_FORUM, rules.read_forum),
        outputs([name for name, sources in PLAN.label_sources.items() if "votes" in sources], rules.read_votes),
        outputs([name for name, sources in PLAN.label_sources.items() if "verdict" in sources], rules.read_verdicts),
        outputs([name for name, dataset in PLAN.datasets.items() if dataset.catalogue], rules.read_catalogue),
        outputs(PLAN.trained, rules.clean_tags, rules.label_subjects, rules.describe_forum, rules.audit_split),
        outputs([name for name in PLAN.only_counted if PLAN.datasets[name].tags.targets], rules.label_subjects),


rule digest:
    input:
        [] if WITH_FORUM else [lambda wildcards: sys.exit("talktag: error: the digest needs a data set with a `forum`")],
        outputs(WITH_FORUM, rules.write_digest),


rule embed:
    input:
        NEEDS_LABELS,
        [
            layout.at(layout.EMBEDDINGS, name, recipe=recipe, input=each)
            for name in PLAN.trained
            for recipe in PLAN.recipes
            for each in PLAN.recipe(name, recipe).inputs
        ],


rule train:
    input:
        NEEDS_LABELS,
        [PLAN.scores(name, baselines=False) for name in PLAN.trained],


rule tables:
    input:
        NEEDS_LABELS,
        outputs(PLAN.trained, rules.evaluate, rules.paper_tables, rules.result_figures),
        outputs([name for name in PLAN.trained if PLAN.kinds(name)], rules.example_figure),


rule report:
    input:
        NEEDS_LABELS,
        outputs(PLAN.trained, rules.write_report, rules.evaluate_tagger),


rule predict:
    input:
        NEEDS_A_MODEL,
        list(PREDICTIONS.values()),
        outputs(PLAN.trained, rules.evaluate_tagger),


rule samples:
    input:
        NEEDS_A_MODEL,
        sample_files,


rule explore:
    input:
        [] if EXPLORED else [lambda wildcards: or_exit(PLAN.refuse_only_counted)],
        indexes(EXPLORED),
        outputs(WITH_TARGETS, rules.label_subjects),


rule topics:
    input:
        outputs(WITH_FORUM, rules.label_topics),


rule topic_benchmark:
    input:
        rules.topic_table.output,


rule reproduce:
    input:
        outputs([ARCHIVE], rules.compare_with_paper),


rule export:
    input:
        NEEDS_LABELS,
        expand(rules.export_archive.output, dataset=PLAN.trained, recipe=PLAN.recipes),


rule everything:
    """All that the data sets can give. Any other result of theirs is outdated."""
    input:
        made_by(rules.audit, rules.digest, rules.embed, rules.tables, rules.report, rules.predict),
        made_by(rules.explore, rules.topics, rules.export),
        outputs(PLAN.trained, rules.split_subjects),
        sample_files,
