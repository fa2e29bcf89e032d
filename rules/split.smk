"""The split: once for the audit, which downloads nothing, and once for training."""


def manifests(wildcards, downloaded=True):
    images = [image.name for image in data(wildcards).images if downloaded or not image.url]
    return {f"manifest_{name}": f"results/{wildcards.dataset}/work/manifests/{name}.parquet" for name in images}


def split_settings(wildcards):
    tags = data(wildcards).tags.model_dump(include={"corrections", "encoding"}, exclude_defaults=True)
    return {"split": data(wildcards).split, "tags": tags}


rule audit_split:
    """The split as far as it can be known without downloading an image."""
    input:
        unpack(lambda w: manifests(w, downloaded=False)),
        forum_subjects=work("forum_subjects.parquet"),
        targets=work("targets.json"),
    output:
        funnel=report(R + "/audit/funnel.csv", category="{dataset}", subcategory="Audit"),
        pins=R + "/audit/pins.yaml",
        problems=R + "/audit/image_problems.csv",
    log:
        "logs/{dataset}/audit_split.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("split_subjects", split_settings),
    script:
        "../workflow_scripts/split_subjects.py"


rule split_subjects:
    input:
        unpack(manifests),
        forum_subjects=work("forum_subjects.parquet"),
        targets=work("targets.json"),
    output:
        dataset=R + "/dataset.parquet",
        funnel=R + "/split/funnel.csv",
        pins=R + "/split/pins.yaml",
        problems=R + "/split/image_problems.csv",
        funnel_parquet=R + "/work/funnel.parquet",
    log:
        "logs/{dataset}/split_subjects.log",
    wildcard_constraints:
        dataset=OWN_DATASETS,
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("split_subjects", split_settings),
    script:
        "../workflow_scripts/split_subjects.py"
