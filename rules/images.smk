# Downloading images, and noticing when one changes. A scope is the table of subjects whose images are meant.

from talktag.workflow.layout import project_key


rule list_images:
    input:
        subjects=f"{WORK}/{{scope}}.parquet",
        images=rules.read_catalogue.output.images,
    output:
        listed=layout.IMAGE_LIST,
        files=f"{WORK}/images/{{scope}}.files",
    log:
        "logs/{dataset}/list_images.{scope}.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(),
    script:
        "../workflow_scripts/images/list_images.py"


rule download_images:
    """Its second output lies in the cache, so that emptying the cache starts it again."""
    input:
        layout.IMAGE_LIST,
    output:
        f"{WORK}/images/{{scope}}.downloaded",
        f"{PLAN.downloads}/done/{project_key(PLAN.downloads)}.{{dataset}}.{{scope}}",
    log:
        "logs/{dataset}/download_images.{scope}.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 1440),
    params:
        settings(),
    script:
        "../workflow_scripts/images/download_images.py"


rule check_images:
    input:
        image_list,
    output:
        layout.MANIFEST,
    log:
        "logs/{dataset}/check_images.{image}.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    threads: 4
    resources:
        **needs(2, 60),
    params:
        settings(watch=image_files),
    script:
        "../workflow_scripts/images/check_images.py"


rule watch_images:
    input:
        image_list,
    output:
        f"{WORK}/images/{{scope}}.fingerprint",
    log:
        "logs/{dataset}/watch_images.{scope}.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings(watch=image_files),
    script:
        "../workflow_scripts/images/watch_images.py"
