# The catalogue's model, from the trained ones.


rule build_tagger:
    input:
        lambda w: wiring.build_tagger(PLAN, w.dataset).files(),
        **images("background"),
        background=layout.BACKGROUND,
        pairs=layout.PAIRS,
        targets=layout.TARGETS,
    output:
        model=model_files(layout.CATALOGUE_MODEL),
        card=f"{layout.CATALOGUE_MODEL}/{CARD}",
        held_out=f"{WORK}/held_out.parquet",
    log:
        "logs/{dataset}/build_tagger.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 120, gpu=True),
    params:
        settings(wired(wiring.build_tagger), encodes=True, modules=ALL_LEARNERS),
    script:
        "../workflow_scripts/tagger/build_tagger.py"


rule evaluate_tagger:
    input:
        held_out=rules.build_tagger.output.held_out,
        dataset=layout.DATASET,
        targets=layout.TARGETS,
    output:
        per_tag_csv=f"{RESULTS}/tables/tagger_per_tag.csv",
        summary_csv=f"{RESULTS}/tables/tagger_summary.csv",
        per_tag=f"{WORK}/tagger_per_tag.parquet",
        summary=f"{WORK}/tagger_summary.parquet",
    log:
        "logs/{dataset}/evaluate_tagger.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings(lambda w: jobs.Seeded(seed=CONFIG.seed)),
    script:
        "../workflow_scripts/tagger/evaluate_tagger.py"
