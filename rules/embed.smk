# Encoders, the text that they read, and their vectors.

from talktag.machine.checkpoints import local_path


rule fetch_encoder:
    """Local, because compute nodes are often offline."""
    input:
        held("encoders"),
    output:
        layout.ENCODER,
    log:
        "logs/{dataset}/fetch_encoder.{encoder}.log",
    wildcard_constraints:
        dataset=f"{OWN_DATASETS}|{BENCHMARK}",
    priority: 5
    localrule: True
    conda:
        MODELS_ENV
    resources:
        **needs(2, 60),
    params:
        settings(
            lambda w: jobs.Named(name=PLAN.encoders[w.encoder]),
            lambda w: all_under(local_path(PLAN.encoders[w.encoder])),
        ),
    script:
        "../workflow_scripts/embed/fetch_encoder.py"


rule prepare_text:
    input:
        comments=COMMENTS,
        subjects=rules.crossmatch.output.subjects,
    output:
        layout.TEXTS,
    log:
        "logs/{dataset}/prepare_text.{recipe}.log",
    conda:
        MODELS_ENV
    resources:
        **needs(4, 30),
    params:
        settings(
            lambda w: PLAN.recipe(w.dataset, w.recipe).text,
            lambda w: installed(PLAN.recipe(w.dataset, w.recipe).text.spacy_pipeline),
        ),
    script:
        "../workflow_scripts/embed/prepare_text.py"


rule embed_shard:
    input:
        content=lambda w: layout.TEXTS if w.input == "text" else layout.at(layout.MANIFEST, w.dataset, image=w.input),
        labelled=lambda w: wiring.to_embed(PLAN, w.dataset, w.recipe, w.input),
        encoder=lambda w: wiring.frozen_encoder(PLAN, w.dataset, w.recipe, w.input),
    output:
        f"{WORK}/embeddings/{{recipe}}/{{input}}.{{shard}}-of-{{shards}}.parquet",
    log:
        "logs/{dataset}/embed.{recipe}.{input}.{shard}-of-{shards}.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 120, gpu=True),
    params:
        settings(lambda w: PLAN.recipe(w.dataset, w.recipe).inputs[w.input], encodes=True),
    script:
        "../workflow_scripts/embed/embed_shard.py"


rule gather_embeddings:
    input:
        shards=shards_of(rules.embed_shard.output),
        labelled=lambda w: wiring.to_embed(PLAN, w.dataset, w.recipe, w.input),
    output:
        layout.EMBEDDINGS,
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
        settings(),
    script:
        "../workflow_scripts/embed/gather_embeddings.py"
