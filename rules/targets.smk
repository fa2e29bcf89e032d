"""The names that users ask for."""


def each(patterns, datasets):
    return [f"results/{dataset}/{pattern}" for dataset in datasets for pattern in patterns]


def table_files(dataset):
    tables = expand("tables/table_{number}{suffix}", number=["4", "d1", "d2"], suffix=TYPESET)
    tables += expand("tables/{name}.csv", name=["summary", "per_tag", "comparisons"])
    numbers = ["6", "b2", *(["b1"] if PLAN.images(dataset) else [])]
    return each(tables + expand("figures/figure_{number}{suffix}", number=numbers, suffix=PICTURES), [dataset])


def embedding_files(dataset, recipes):
    return [f"results/{dataset}/embeddings/{r}/{name}.parquet" for r in recipes for name in PLAN.recipe(dataset, r).inputs]


def prediction_files(dataset):
    names = ["tags.parquet", "missing_tags.csv", "rates.csv", "subject_lists", "image_problems.csv"]
    names += ["catalogue.parquet", "catalogue.fits", "catalogue.vot"]
    names += ["similar.csv"] if PLAN.datasets[dataset].predict.like else []
    return [f"results/{dataset}/predictions/{name}" for name in names]


AUDIT = each(["audit/crossmatch.csv"], PLAN.datasets) + each(
    expand("audit/{name}.csv", name=["tags", "near_misses", "forum_only", "funnel", "image_problems"])
    + ["audit/pins.yaml"]
    + expand("audit/table_2{suffix}", suffix=TYPESET)
    + expand("audit/figure_{number}{suffix}", number=[2, 3, 5], suffix=PICTURES),
    PLAN.trained,
)
WITH_FORUM = [name for name, dataset in PLAN.datasets.items() if dataset.forum]
AUDIT += each(["audit/comments.csv", "audit/boards.csv"], WITH_FORUM)
TABLES = [file for dataset in PLAN.trained for file in table_files(dataset)]
REPORTS = each(["report.html"], PLAN.trained)


localrules:
    all,
    audit,
    embed,
    train,
    tables,
    report,
    predict,
    topics,
    topic_benchmark,
    reproduce,
    export,


rule audit:
    input:
        AUDIT,


rule embed:
    input:
        [embedding_files(dataset, PLAN.recipes) for dataset in PLAN.trained],


rule train:
    input:
        [f"results/{d}/scores/{recipe}/{model}.parquet" for d in PLAN.trained for recipe, model in PLAN.models(d)],


rule tables:
    input:
        TABLES,


rule report:
    input:
        REPORTS,


rule predict:
    input:
        [prediction_files(dataset) for dataset in PLAN.datasets],


rule topics:
    input:
        each(expand("topics/{name}.csv", name=["topics", "candidates", "rating_sheet"]), WITH_FORUM),
        each(["topics/rating_pictures.html"], WITH_FORUM),


rule topic_benchmark:
    input:
        "results/topic_benchmark/top1.csv",
        expand("results/topic_benchmark/table_2{suffix}", suffix=TYPESET),


rule reproduce:
    input:
        expand("results/reproduce/comparison/table_{number}{suffix}", number=["4", "d1", "d2"], suffix=TYPESET),


rule export:
    input:
        each([f"archive/{recipe}.zip" for recipe in PLAN.recipes], PLAN.trained),
