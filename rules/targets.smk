"""The names that users ask for."""


def each(patterns, datasets):
    return [f"results/{dataset}/{pattern}" for dataset in datasets for pattern in patterns]


def table_files(dataset):
    tables = expand("tables/table_{number}{suffix}", number=["4", "d1", "d2"], suffix=TYPESET)
    numbers = ["6", "b2", *(["b1"] if PLAN.images(dataset) else [])]
    return each(tables + expand("figures/figure_{number}{suffix}", number=numbers, suffix=PICTURES), [dataset])


def embedding_files(dataset, recipes):
    return [f"results/{dataset}/embeddings/{r}/{name}.parquet" for r in recipes for name in PLAN.recipe(dataset, r).inputs]


AUDIT = each(["audit/crossmatch.csv"], PLAN.datasets) + each(
    ["audit/tags.csv", "audit/near_misses.csv", "audit/forum_only.csv", "audit/funnel.csv", "audit/pins.yaml"]
    + expand("audit/table_2{suffix}", suffix=TYPESET)
    + expand("audit/figure_{number}{suffix}", number=[2, 3, 5], suffix=PICTURES),
    PLAN.trained,
)
TABLES = [file for dataset in PLAN.trained for file in table_files(dataset)]
REPORTS = each(["report.html"], PLAN.trained)
PREDICTIONS = ["predictions/tags.parquet", "predictions/catalogue.fits", "predictions/missing_tags.csv"]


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
        each(PREDICTIONS, PLAN.datasets),
        each(["predictions/similar.csv"], [name for name, dataset in PLAN.datasets.items() if dataset.predict.like]),


rule topics:
    input:
        each(["topics/topics.csv"], [name for name, dataset in PLAN.datasets.items() if dataset.forum]),


rule topic_benchmark:
    input:
        "results/topic_benchmark/top1.csv",


rule reproduce:
    input:
        expand("results/reproduce/comparison/table_{number}{suffix}", number=["4", "d1", "d2"], suffix=TYPESET),


rule export:
    input:
        each([f"archive/{recipe}.zip" for recipe in PLAN.recipes], PLAN.trained),
