"""Test-split metrics, and the paper's tables and figures."""


def score_files(wildcards):
    models = PLAN.models(wildcards.dataset, baselines=True)
    return [f"results/{wildcards.dataset}/scores/{recipe}/{model}.parquet" for recipe, model in models]


def typeset(pattern):
    return {f"table_{n}": [pattern.replace("*", n) + suffix for suffix in TYPESET] for n in ("4", "d1", "d2")}


DATASET = {"dataset": R + "/dataset.parquet", "targets": R + "/work/targets.json"}
RESULTS = {name: f"{R}/work/{name}.parquet" for name in ("per_tag", "summary", "comparisons")}


rule evaluate:
    input:
        scores=score_files,
        **DATASET,
    output:
        per_tag_csv=report(R + "/tables/per_tag.csv", category="{dataset}", subcategory="Results"),
        summary_csv=report(R + "/tables/summary.csv", category="{dataset}", subcategory="Results"),
        comparisons_csv=R + "/tables/comparisons.csv",
        **RESULTS,
    log:
        "logs/{dataset}/evaluate.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 30),
    params:
        settings("evaluate", lambda w: {"seed": CONFIG.seed}),
    script:
        "../workflow_scripts/evaluate.py"


rule paper_tables:
    input:
        **DATASET,
        **RESULTS,
    output:
        **typeset(R + "/tables/table_*"),
    log:
        "logs/{dataset}/paper_tables.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings("paper_tables"),
    script:
        "../workflow_scripts/paper_tables.py"


rule result_figures:
    input:
        scores=score_files,
        per_tag=RESULTS["per_tag"],
        **DATASET,
    output:
        f1=[report(R + "/figures/figure_6.png", category="{dataset}", subcategory="Results"), R + "/figures/figure_6.pdf"],
        curves=[report(R + "/figures/figure_b2.png", category="{dataset}", subcategory="Results"), R + "/figures/figure_b2.pdf"],
    log:
        "logs/{dataset}/result_figures.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("result_figures"),
    script:
        "../workflow_scripts/result_figures.py"


rule example_figure:
    input:
        unpack(manifests),
        **DATASET,
    output:
        examples=[report(R + "/figures/figure_b1.png", category="{dataset}", subcategory="Results"), R + "/figures/figure_b1.pdf"],
    log:
        "logs/{dataset}/example_figure.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("example_figure", lambda w: {"kinds": list(PLAN.images(w.dataset).items())}),
    script:
        "../workflow_scripts/example_figure.py"
