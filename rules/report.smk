"""The one-file report."""


def report_inputs(wildcards):
    folder = f"results/{wildcards.dataset}"
    tables = ["subjects", "forum_subjects", "subject_tags", "tag_decisions", "near_misses", "funnel", "background", "held_out"]
    files = {name: f"{folder}/work/{name}.parquet" for name in tables}
    files |= {f"figure_{number}": f"{folder}/audit/figure_{number}.png" for number in ("2", "3", "5")}
    files |= {f"figure_{number}": f"{folder}/figures/figure_{number}.png" for number in ("6", "b2")}
    files |= {"pins": f"{folder}/split/pins.yaml", "model": f"{folder}/model/model.json"}
    if data(wildcards).forum:
        files |= {"forum": f"{folder}/work/forum.json", "topics": f"{folder}/work/topic_gallery.json"}
    return files | manifests(wildcards)


def recorded_settings(wildcards):
    shared = CONFIG.model_dump(include={"precision", "seed", "spacy_pipeline", "training"}) | {"recipes": PLAN.recipes}
    return shared | {"datasets": {wildcards.dataset: data(wildcards)}}


rule write_report:
    input:
        unpack(report_inputs),
        sources=sources(),
        scores=score_files,
        models=lambda w: [each["folder"] + "/model.json" for each in candidate_models(w)],
        **DATASET,
        **RESULTS,
    output:
        report(R + "/report.html", category="{dataset}", subcategory="Report"),
    log:
        "logs/{dataset}/write_report.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings("write_report", lambda w: {"config": recorded_settings(w)}),
    script:
        "../workflow_scripts/write_report.py"
