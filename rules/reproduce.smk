"""The paper's Zenodo archive, read in as a data set; and any data set written out in its layout."""

from talktag.workflow.plan import ARCHIVE_IMAGES

ARCHIVED = f"results/{ARCHIVE}"


def archive_settings(wildcards):
    source = CONFIG.reproduce.source
    return {"source": source, "files": stamp([Path(source).expanduser(), *sorted(Path(source).expanduser().rglob("*"))])}


rule import_archive:
    """Local, because it downloads."""
    input:
        RECORDS,
    output:
        dataset=ARCHIVED + "/dataset.parquet",
        targets=ARCHIVED + "/work/targets.json",
        **{name: f"{ARCHIVED}/embeddings/paper/{name}.parquet" for name in ["text", *ARCHIVE_IMAGES]},
    log:
        "logs/reproduce/import_archive.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(4, 60),
    params:
        settings("import_archive", archive_settings),
    script:
        "../workflow_scripts/import_archive.py"


rule compare_with_paper:
    input:
        per_tag=ARCHIVED + "/work/per_tag.parquet",
        summary=ARCHIVED + "/work/summary.parquet",
    output:
        **typeset(ARCHIVED + "/comparison/table_*"),
    log:
        "logs/reproduce/compare.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings("compare_with_paper"),
    script:
        "../workflow_scripts/compare_with_paper.py"


rule export_archive:
    input:
        unpack(lambda w: PLAN.training_files(w.dataset, w.recipe, list(recipe_of(w).inputs), vectors=True)),
    output:
        R + "/archive/{recipe}.zip",
    log:
        "logs/{dataset}/export.{recipe}.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 60),
    params:
        settings("export_archive"),
    script:
        "../workflow_scripts/export_archive.py"
