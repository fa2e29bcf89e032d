# The one-file report.

from talktag.report.inputs import ReportInputs

SAMPLE_FIGURES = [rules.make_sample.output.figure[0], rules.bin_sample.output.figure[0]]
REPORT = lambda w: ReportInputs(
    name=w.dataset,
    kinds=data(w).kinds,
    link=data(w).forum and data(w).forum.link,
    settings=CONFIG.model_dump(mode="json", include={"recipes", "precision", "seed", "spacy_pipeline", "training"})
    | {"datasets": {w.dataset: CONFIG.datasets[w.dataset].model_dump(mode="json")}}
    | {"added_on_the_review_page": PLAN.additions[w.dataset].model_dump(mode="json", exclude_defaults=True)},
    sample_figures=[
        expand(SAMPLE_FIGURES[: 2 if each.sample.by else 1], dataset=w.dataset, sample=stem)
        for stem, each in PLAN.samples(w.dataset).items()
    ],
    to_check=[each.blank_check_file for each in PLAN.samples(w.dataset).values()],
    sources=list(dict.fromkeys([*data(w).files(), *map(str, PLAN.verdict_files(w.dataset))])),
    manifests=PLAN.manifests(w.dataset),
    other_images=PLAN.image_lists(w.dataset, "background", *(["topic_subjects"] if data(w).forum else [])),
    models=[
        model_files(layout.at(layout.MODEL, w.dataset, recipe=recipe, model=name))[0]
        for recipe, name in PLAN.models(w.dataset)
    ],
    figures=[
        path for path in outputs([w.dataset], rules.describe_forum, rules.result_figures) if path.endswith(".png")
    ],
    **{
        name: pattern and pattern.format(dataset=w.dataset)
        for name, pattern in {
            "forum": data(w).forum and rules.read_forum.output.summary,
            "forum_subjects": rules.label_subjects.output.forum_subjects,
            "subject_tags": rules.clean_tags.output.subject_tags,
            "decisions": rules.clean_tags.output.decisions,
            "near_misses": rules.clean_tags.output.undecided,
            "targets": layout.TARGETS,
            "dataset": layout.DATASET,
            "funnel": rules.split_subjects.output.funnel[1],
            "agreement": rules.label_subjects.output.agreement,
            "tagger_per_tag": rules.evaluate_tagger.output.per_tag,
            "tagger_summary": rules.evaluate_tagger.output.summary,
            "samples": layout.SAMPLES if PLAN.samples(w.dataset) else None,
            "per_tag": rules.evaluate.output.per_tag,
            "summary": layout.SUMMARY,
            "comparisons": rules.evaluate.output.comparisons,
            "model": rules.build_tagger.output.model[0],
            "background": rules.sample_background.output[0],
            "held_out": rules.build_tagger.output.held_out,
            "topics": data(w).forum and rules.label_topics.output.gallery,
        }.items()
    },
)


rule write_report:
    input:
        files_of(REPORT),
    output:
        shown(layout.REPORT, "Report"),
    log:
        "logs/{dataset}/write_report.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(REPORT),
    script:
        "../workflow_scripts/report/write_report.py"
