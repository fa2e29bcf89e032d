"""Choosing the model for a catalogue, and tagging every subject in it."""

from talktag.models.description import LEARNERS

TAGGED = R + "/work/tagged.{shard}-of-{shards}.parquet"
HELD_OUT = work("held_out.parquet", lambda dataset: not dataset.model)


def candidate_models(wildcards):
    dataset = wildcards.dataset
    return [
        {
            "folder": f"results/{dataset}/models/{recipe}/{model}",
            "scores": f"results/{dataset}/scores/{recipe}/{model}.parquet",
            "data": PLAN.training_files(dataset, recipe, PLAN.model_inputs(dataset, recipe, model), vectors=True),
        }
        for recipe, model in PLAN.models(dataset)
    ]


def candidate_files(wildcards):
    lists = ([*model_files(each["folder"]), each["scores"], *each["data"].values()] for each in candidate_models(wildcards))
    return sorted({file for files in lists for file in files})


def tagger_files(wildcards):
    if data(wildcards).model:
        return f"results/{wildcards.dataset}/work/model_checked.json"
    return model_files(PLAN.model_folder(wildcards.dataset))


def tagger_settings(wildcards):
    folder, kinds = PLAN.model_folder(wildcards.dataset), PLAN.images(wildcards.dataset)
    return {"folder": folder, "kinds": kinds, "precision": CONFIG.precision}


rule list_catalogue:
    input:
        comments=COMMENTS,
        subjects=work("subjects.parquet"),
        subject_tags=work("subject_tags.parquet"),
        targets=work("targets.json"),
    output:
        catalogue=R + "/work/to_tag.parquet",
        images=R + "/work/catalogue.images.jsonl",
    log:
        "logs/{dataset}/list_catalogue.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings("list_catalogue"),
    script:
        "../workflow_scripts/list_catalogue.py"


rule sample_background:
    input:
        catalogue=work("to_tag.parquet"),
    output:
        background=R + "/work/background.parquet",
        images=R + "/work/background.images.jsonl",
    log:
        "logs/{dataset}/sample_background.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings("sample_background", lambda w: {"size": data(w).predict.background}),
    script:
        "../workflow_scripts/sample_background.py"


rule build_tagger:
    input:
        candidate_files,
        background=work("background.parquet"),
        images=work("background.stamp.json"),
    output:
        model=model_files(R + "/model"),
        held_out=R + "/work/held_out.parquet",
    log:
        "logs/{dataset}/build_tagger.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 120, gpu=True),
    params:
        settings(
            "build_tagger",
            lambda w: {"candidates": candidate_models(w), "seed": CONFIG.seed, **tagger_settings(w)},
            learners=lambda w: LEARNERS,
        ),
    script:
        "../workflow_scripts/build_tagger.py"


rule check_model:
    """Also fetches the model's encoders, as compute nodes may be offline."""
    input:
        given_model_files,
        RECORDS,
    output:
        R + "/work/model_checked.json",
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
            "check_model",
            lambda w: given_model(w) | {"kinds": PLAN.images(w.dataset), "text": bool(data(w).forum)},
        ),
    script:
        "../workflow_scripts/check_model.py"


rule tag_shard:
    input:
        tagger_files,
        catalogue=work("to_tag.parquet"),
        images=work("catalogue.stamp.json"),
    output:
        TAGGED,
    log:
        "logs/{dataset}/tag.{shard}-of-{shards}.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings("tag_shard", tagger_settings, learners=lambda w: LEARNERS),
    script:
        "../workflow_scripts/tag_shard.py"


rule gather_predictions:
    input:
        shards=shards_of(TAGGED),
        targets=work("targets.json"),
    output:
        tags=R + "/predictions/tags.parquet",
        catalogue=R + "/predictions/catalogue.parquet",
        fits=R + "/predictions/catalogue.fits",
        votable=R + "/predictions/catalogue.vot",
        problems=R + "/predictions/image_problems.csv",
    log:
        "logs/{dataset}/gather_predictions.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings("gather_predictions"),
    script:
        "../workflow_scripts/gather_predictions.py"


rule rank_candidates:
    input:
        shards=shards_of(TAGGED),
        held_out=HELD_OUT,
        targets=work("targets.json"),
    output:
        missing=R + "/predictions/missing_tags.csv",
        rates=R + "/predictions/rates.csv",
        lists=directory(R + "/predictions/subject_lists"),
    log:
        "logs/{dataset}/rank_candidates.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(
            "rank_candidates",
            lambda w: data(w).predict.model_dump(include={"candidates", "per_list"}),
        ),
    script:
        "../workflow_scripts/rank_candidates.py"


rule pick_subjects:
    input:
        work("to_tag.parquet"),
    output:
        R + "/work/like.parquet",
    log:
        "logs/{dataset}/pick_subjects.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings("pick_subjects", lambda w: {"like": data(w).predict.like}),
    script:
        "../workflow_scripts/pick_subjects.py"


rule find_similar:
    input:
        tagger_files,
        queries=work("like.parquet"),
        shards=shards_of(TAGGED),
    output:
        R + "/predictions/similar.csv",
    log:
        "logs/{dataset}/find_similar.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings(
            "find_similar",
            lambda w: {"per_list": data(w).predict.per_list} | tagger_settings(w),
        ),
    script:
        "../workflow_scripts/find_similar.py"
