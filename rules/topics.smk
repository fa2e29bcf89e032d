"""The forum's topics with their labels, and the topic-labelling paper's benchmark."""

from talktag.workflow.plan import encoder_record

BENCHMARK = "results/topic_benchmark"
# The benchmark's runs are dealt over this many jobs.
BENCHMARK_PARTS = 4


def topic_encoders(supervised, pictures):
    names = CONFIG.topic_encoders
    files = {"text_encoders": [encoder_record(name) for name in (names.text if supervised else names.text[:1])]}
    others = names.model_dump(include={"entailment", "reranker"}) if supervised else {}
    others["image_encoder"] = pictures and names.image
    return files | {role: encoder_record(name) for role, name in others.items() if name}


def rated_pictures():
    return bool(CONFIG.topic_ratings and CONFIG.topic_ratings.image_folder)


def paper_ratings(wildcards, required=False):
    ratings = CONFIG.topic_ratings
    if required and not ratings:
        sys.exit("talktag: error: topic_benchmark needs `topic_ratings` in the configuration; see docs/topics.md.")
    pictures = sorted((Path(ratings.root).expanduser() / ratings.image_folder).glob("*/*")) if rated_pictures() else []
    return {
        "topic_ratings": ratings and ratings.model_dump(exclude={"folds", "epochs", "runs"}),
        "rating_files": stamp([*PLAN.rating_files(), *pictures]),
        "precision": CONFIG.precision,
    }


def labelling_encoders(wildcards):
    sheets = data(wildcards).topics.ratings
    return topic_encoders(sheets or CONFIG.topic_ratings, data(wildcards).images and (sheets or rated_pictures()))


rule find_topics:
    input:
        comments=COMMENTS,
        subjects=work("subjects.parquet"),
    output:
        topics=R + "/work/topics.parquet",
        weights=R + "/work/topic_weights.parquet",
        images=R + "/work/topics.images.jsonl",
    log:
        "logs/{dataset}/find_topics.log",
    conda:
        MODELS_ENV
    resources:
        **needs(4, 60),
    params:
        settings("find_topics", lambda w: {"count": data(w).topics.count, "seed": CONFIG.seed}),
    script:
        "../workflow_scripts/find_topics.py"


rule label_topics:
    input:
        unpack(labelling_encoders),
        ratings=sources("topics"),
        topics=work("topics.parquet"),
        weights=work("topic_weights.parquet"),
        comments=COMMENTS,
        hashtags=work("hashtags.parquet"),
        subjects=work("subjects.parquet"),
        subject_tags=work("subject_tags.parquet"),
        targets=work("targets.json"),
        images=work("topics.stamp.json"),
    output:
        topics=R + "/topics/topics.csv",
        candidates=R + "/topics/candidates.csv",
        sheet=R + "/topics/rating_sheet.csv",
        pictures=R + "/topics/rating_pictures.html",
        gallery=R + "/work/topic_gallery.json",
    log:
        "logs/{dataset}/label_topics.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 60, gpu=True),
    params:
        settings(
            "label_topics",
            lambda w: {
                "topics": data(w).topics,
                "kinds": list(PLAN.images(w.dataset).items()),
                "seed": CONFIG.seed,
                **source_settings(w, "topics"),
                **paper_ratings(w),
            },
        ),
    script:
        "../workflow_scripts/label_topics.py"


rule topic_features:
    input:
        unpack(lambda w: topic_encoders(True, rated_pictures())),
        ratings=present(PLAN.rating_files()),
    output:
        ratings=BENCHMARK + "/work/ratings.parquet",
        features=BENCHMARK + "/work/features.safetensors",
    log:
        "logs/topic_benchmark/features.log",
    threads: ENCODER_THREADS
    conda:
        MODELS_ENV
    resources:
        **needs(8, 60, gpu=True),
    params:
        settings("topic_features", lambda w: paper_ratings(w, required=True)),
    script:
        "../workflow_scripts/topic_features.py"


rule topic_runs:
    input:
        ratings=BENCHMARK + "/work/ratings.parquet",
        features=BENCHMARK + "/work/features.safetensors",
    output:
        BENCHMARK + "/work/runs.{shard}.parquet",
    log:
        "logs/topic_benchmark/runs.{shard}.log",
    conda:
        MODELS_ENV
    resources:
        **needs(4, 120),
    params:
        settings(
            "topic_runs",
            lambda w: {
                **(CONFIG.topic_ratings.model_dump(include={"folds", "epochs", "runs"}) if CONFIG.topic_ratings else {}),
                "seed": CONFIG.seed,
                "parts": BENCHMARK_PARTS,
            },
        ),
    script:
        "../workflow_scripts/topic_runs.py"


rule topic_table:
    input:
        ratings=BENCHMARK + "/work/ratings.parquet",
        runs=expand(BENCHMARK + "/work/runs.{shard}.parquet", shard=range(BENCHMARK_PARTS)),
    output:
        top1=BENCHMARK + "/top1.csv",
        table=[f"{BENCHMARK}/table_2{suffix}" for suffix in TYPESET],
    log:
        "logs/topic_benchmark/table.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings("topic_table", lambda w: {"seed": CONFIG.seed}),
    script:
        "../workflow_scripts/topic_table.py"
