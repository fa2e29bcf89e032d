"""Encoders, the text that they read, and their vectors."""

from talktag.embeddings.checkpoints import local_path

ENCODER_THREADS = 16


def encoder_settings(wildcards):
    name = PLAN.encoders[wildcards.encoder]
    return {"name": name, "files": folder_stamp(local_path(name))}


def encoder_file(recipe, input):
    return PLAN.encoder_file(recipe, "text" if input == "text" else "image")


def items_to_embed(wildcards):
    folder = f"results/{wildcards.dataset}"
    if wildcards.input == "text":
        return {"texts": f"{folder}/text/{wildcards.recipe}.parquet", "labelled": f"{folder}/work/labelled.parquet"}
    return {"manifest": f"{folder}/work/manifests/{wildcards.input}.parquet"}


def shards_of(pattern):
    return expand(pattern, shard=range(CONFIG.shards), shards=CONFIG.shards, allow_missing=True)


rule fetch_encoder:
    """Local, because compute nodes are often offline."""
    input:
        RECORDS,
    output:
        "results/encoders/{encoder}.json",
    log:
        "logs/encoders/{encoder}.log",
    priority: 5
    localrule: True
    conda:
        MODELS_ENV
    resources:
        **needs(2, 60),
    params:
        settings("fetch_encoder", encoder_settings),
    script:
        "../workflow_scripts/fetch_encoder.py"


rule prepare_text:
    input:
        comments=COMMENTS,
        subjects=work("subjects.parquet"),
    output:
        R + "/text/{recipe}.parquet",
    log:
        "logs/{dataset}/prepare_text.{recipe}.log",
    conda:
        MODELS_ENV
    resources:
        **needs(4, 30),
    params:
        settings("prepare_text", lambda w: {"text": recipe_of(w).text}),
    script:
        "../workflow_scripts/prepare_text.py"


rule embed_shard:
    input:
        unpack(items_to_embed),
        encoder=lambda w: encoder_file(w.recipe, w.input),
    output:
        R + "/work/embeddings/{recipe}/{input}.{shard}-of-{shards}.parquet",
    log:
        "logs/{dataset}/embed.{recipe}.{input}.{shard}-of-{shards}.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 120, gpu=True),
    params:
        settings(
            "embed_shard",
            lambda w: {"input": recipe_of(w).inputs[w.input], "precision": CONFIG.precision},
        ),
    script:
        "../workflow_scripts/embed_shard.py"


rule gather_embeddings:
    input:
        shards=shards_of(R + "/work/embeddings/{recipe}/{input}.{shard}-of-{shards}.parquet"),
        labelled=work("labelled.parquet"),
    output:
        R + "/embeddings/{recipe}/{input}.parquet",
    log:
        "logs/{dataset}/gather_embeddings.{recipe}.{input}.log",
    wildcard_constraints:
        dataset=OWN_DATASETS,
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings("gather_embeddings"),
    script:
        "../workflow_scripts/gather_embeddings.py"
