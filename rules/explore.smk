# The index that the explorer loads. It depends on no label, so a verdict reruns none of this.

from talktag.explore import settings as index

KINDS = lambda w: jobs.Kinds(kinds=data(w).kinds)
SENTENCE_ENCODER = lambda w: layout.encoder_record(w.dataset, CONFIG.encoders.tuned.text)
IMAGE_ENCODER = lambda w: layout.encoder_record(w.dataset, CONFIG.encoders.tuned.image)


rule list_comments:
    input:
        comments=layout.COMMENTS,
        hashtags=layout.HASHTAGS,
        catalogue=if_it_has("catalogue", rules.read_catalogue.output.subjects),
    output:
        comments=f"{layout.INDEX}/{index.COMMENTS}",
        hashtags=f"{layout.INDEX}/{index.HASHTAGS}",
        passages=f"{WORK}/explore/passages.parquet",
        subjects=f"{WORK}/explore/subjects.parquet",
    log:
        "logs/{dataset}/list_comments.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(),
    script:
        "../workflow_scripts/explore/list_comments.py"


rule encode_subjects:
    input:
        **images("catalogue"),
        subjects=lambda w: (rules.read_catalogue if data(w).images else rules.list_comments).output.subjects,
        encoder=lambda w: (IMAGE_ENCODER if data(w).images else SENTENCE_ENCODER)(w),
    output:
        f"{WORK}/explore/subjects.{{shard}}-of-{{shards}}.parquet",
    log:
        "logs/{dataset}/encode_subjects.{shard}-of-{shards}.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings(KINDS, encodes=True),
    script:
        "../workflow_scripts/explore/encode_subjects.py"


rule encode_passages:
    input:
        passages=rules.list_comments.output.passages,
        encoder=SENTENCE_ENCODER,
    output:
        f"{WORK}/explore/passages.{{shard}}-of-{{shards}}.parquet",
    log:
        "logs/{dataset}/encode_passages.{shard}-of-{shards}.log",
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(8, 240, gpu=True),
    params:
        settings(encodes=True),
    script:
        "../workflow_scripts/explore/encode_passages.py"


rule gather_passages:
    input:
        shards_of(rules.encode_passages.output),
    output:
        f"{layout.INDEX}/{index.PASSAGES}",
    log:
        "logs/{dataset}/gather_passages.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 20),
    params:
        settings(),
    script:
        "../workflow_scripts/explore/gather_passages.py"


rule build_index:
    input:
        shards=shards_of(rules.encode_subjects.output),
        encoder=lambda w: SENTENCE_ENCODER(w) if data(w).forum else [],
        network=lambda w: [IMAGE_ENCODER(w)] if data(w).images else [],
    output:
        subjects=f"{layout.INDEX}/{index.SUBJECTS}",
        description=f"{layout.INDEX}/{index.DESCRIPTION}",
    log:
        "logs/{dataset}/build_index.log",
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(KINDS),
    script:
        "../workflow_scripts/explore/build_index.py"
