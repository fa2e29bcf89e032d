"""Downloading images, and noticing when one changes. A scope is the set of subjects whose images are meant."""

from talktag.workflow.image_lists import read_image_list, retry_earlier_downloads

DOWNLOADS = Path(CONFIG.cache).expanduser() / "images"
DOWNLOADED = [R + "/work/{scope}.downloaded", f"{DOWNLOADS}/done/{{dataset}}.{{scope}}"]


def has_urls(wildcards):
    return any(image.url for image in data(wildcards).images if wildcards.get("image") in (None, image.name))


def image_files(wildcards):
    names = {"dataset": wildcards.dataset, "scope": wildcards.get("scope", "labelled")}
    patterns = [R + "/work/{scope}.images.jsonl", *(DOWNLOADED if has_urls(wildcards) else [])]
    return [pattern.format(**names) for pattern in patterns]


def image_stamp(wildcards):
    """Snakemake calls this again just before the job, when the list is up to date."""
    listed, *downloaded = image_files(wildcards)
    if downloaded and workflow.is_main_process and not workflow.dryrun:
        retry_earlier_downloads(*map(Path, [listed, *downloaded]))
    return {"images": stamp(path for name, path, _ in read_image_list(listed) if wildcards.get("image") in (None, name))}


rule download_images:
    """Its second output lies in the cache, so that emptying the cache starts it again."""
    input:
        R + "/work/{scope}.images.jsonl",
    output:
        DOWNLOADED,
    log:
        "logs/{dataset}/download_images.{scope}.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 1440),
    params:
        settings("download_images"),
    script:
        "../workflow_scripts/download_images.py"


rule image_manifest:
    input:
        image_files,
        labelled=work("labelled.parquet"),
    output:
        R + "/work/manifests/{image}.parquet",
    log:
        "logs/{dataset}/image_manifest.{image}.log",
    priority: 10
    localrule: True
    threads: 4
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings("image_manifest", image_stamp),
    script:
        "../workflow_scripts/image_manifest.py"


rule stamp_images:
    input:
        image_files,
    output:
        R + "/work/{scope}.stamp.json",
    log:
        "logs/{dataset}/stamp_images.{scope}.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings("stamp_images", image_stamp),
    script:
        "../workflow_scripts/stamp_images.py"
