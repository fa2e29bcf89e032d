# Tagging every subject in a catalogue.

TAGGING = lambda w: {"model": str(PLAN.model_folder(w.dataset)), "kinds": data(w).kinds}

COLUMNS = lambda w: jobs.ReadColumns(
    catalogue=data(w).catalogue,
    binned=sorted({each.by.column for each in data(w).samples if each.by and w.which == "every"}),
)


rule read_columns:
    """The kept ones go into predictions, and every one into samples."""
    input:
        files_of(COLUMNS),
        RECORDS,
    output:
        f"{WORK}/{{which}}_columns.parquet",
    log:
        "logs/{dataset}/read_columns.{which}.log",
    wildcard_constraints:
        which="kept|every",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 60),
    params:
        settings(COLUMNS, users_files(COLUMNS)),
    script:
        "../workflow_scripts/predict/read_columns.py"


own_columns = lambda which: expand(rules.read_columns.output[0], which=which, allow_missing=True)[0]


rule list_catalogue:
    input:
        comments=COMMENTS,
        subjects=rules.crossmatch.output.subjects,
        pairs=rules.clean_tags.output.pairs,
        targets=layout.TARGETS,
    output:
        f"{WORK}/to_tag.parquet",
    log:
        "logs/{dataset}/list_catalogue.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(),
    script:
        "../workflow_scripts/predict/list_catalogue.py"


rule sample_background:
    input:
        catalogue=rules.list_catalogue.output[0],
    output:
        layout.BACKGROUND,
    log:
        "logs/{dataset}/sample_background.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(lambda w: jobs.Sample(size=data(w).predict.background)),
    script:
        "../workflow_scripts/predict/sample_background.py"


rule copy_given_model:
    """The original may be replaced at any time, and a certified sample is kept with the model that made it."""
    input:
        lambda w: PLAN.present(PLAN.given_model(w.dataset)),
        checked=f"{WORK}/model_checked.json",
    output:
        directory(layout.GIVEN_MODEL),
    log:
        "logs/{dataset}/copy_given_model.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings(),
    script:
        "../workflow_scripts/predict/copy_given_model.py"


rule check_model:
    """Also fetches the model's encoders, as compute nodes may be offline."""
    input:
        lambda w: PLAN.present(PLAN.given_model(w.dataset)),
        RECORDS,
    output:
        f"{WORK}/model_checked.json",
    log:
        "logs/{dataset}/check_model.log",
    priority: 10
    localrule: True
    conda:
        MODELS_ENV
    resources:
        **needs(2, 60),
    params:
        settings(
            lambda w: jobs.CheckModel(**TAGGING(w), text=bool(data(w).forum)), lambda w: PLAN.given_model(w.dataset)
        ),
    script:
        "../workflow_scripts/predict/check_model.py"


TAGGER = lambda w: rules.check_model.output if data(w).model else rules.build_tagger.output.model


rule deal_subjects:
    input:
        images=images("to_tag")["images"],
        catalogue=rules.list_catalogue.output[0],
    output:
        f"{WORK}/parts.arrow",
    log:
        "logs/{dataset}/deal_subjects.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(),
    script:
        "../workflow_scripts/predict/deal_subjects.py"


rule tag_shard:
    input:
        TAGGER,
        images("to_tag")["unchanged"],
        parts=rules.deal_subjects.output[0],
        held_out=lambda w: [] if data(w).model else rules.build_tagger.output.held_out,
    output:
        tagged=f"{WORK}/tagged/{{shard}}-of-{{shards}}.parquet",
    log:
        "logs/{dataset}/tag.{shard}-of-{shards}.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings(lambda w: jobs.Tagging(**TAGGING(w)), encodes=True, modules=ALL_LEARNERS),
    script:
        "../workflow_scripts/predict/tag_shard.py"


rule gather_predictions:
    input:
        TAGGER,
        if_it_has("model", layout.GIVEN_MODEL),
        shards=shards_of(rules.tag_shard.output.tagged),
        targets=layout.TARGETS,
        columns=lambda w: own_columns("kept") if data(w).catalogue and data(w).catalogue.keep else [],
    output:
        tags=f"{RESULTS}/predictions/tags.parquet",
        catalogue=f"{RESULTS}/predictions/catalogue.parquet",
        fits=f"{RESULTS}/predictions/catalogue.fits",
        votable=f"{RESULTS}/predictions/catalogue.vot",
        problems=f"{RESULTS}/predictions/image_problems.csv",
        summary=f"{RESULTS}/predictions/summary.txt",
    log:
        "logs/{dataset}/gather_predictions.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(lambda w: jobs.Gather(**TAGGING(w), images=data(w).images)),
    script:
        "../workflow_scripts/predict/gather_predictions.py"


rule rank_candidates:
    input:
        shards=shards_of(rules.tag_shard.output.tagged),
        targets=layout.TARGETS,
    output:
        missing=f"{RESULTS}/predictions/missing_tags.csv",
        rates=f"{RESULTS}/predictions/rates.csv",
        # Not the folder, which Snakemake would delete with the user's own files in it.
        lists=layout.SUBJECT_LISTS,
    log:
        "logs/{dataset}/rank_candidates.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(lambda w: jobs.Rank(candidates=data(w).predict.candidates, per_list=data(w).predict.per_list)),
    script:
        "../workflow_scripts/predict/rank_candidates.py"


rule pick_subjects:
    input:
        rules.list_catalogue.output,
    output:
        f"{WORK}/like.parquet",
    log:
        "logs/{dataset}/pick_subjects.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings(lambda w: jobs.Pick(subject_ids=data(w).predict.like)),
    script:
        "../workflow_scripts/predict/pick_subjects.py"


rule find_similar:
    input:
        TAGGER,
        **images("to_tag"),
        queries=rules.pick_subjects.output[0],
        parts=rules.deal_subjects.output[0],
    output:
        f"{RESULTS}/predictions/similar.csv",
    log:
        "logs/{dataset}/find_similar.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings(lambda w: jobs.FindSimilar(**TAGGING(w), count=data(w).predict.per_list), encodes=True),
    script:
        "../workflow_scripts/predict/find_similar.py"
