"""From the raw files to the labelled subjects. Its priority brings mistakes to light before heavy work."""


COMMENTS = work("comments.parquet", lambda dataset: dataset.forum)


def raw_tags(wildcards):
    dataset = data(wildcards)
    return work("labels.parquet" if dataset.labels else "hashtags.parquet", lambda d: d.labels or d.forum)(wildcards)


rule read_forum:
    input:
        sources("forum"),
        RECORDS,
    output:
        comments=R + "/work/comments.parquet",
        hashtags=R + "/work/hashtags.parquet",
        counts=R + "/audit/comments.csv",
        boards=R + "/audit/boards.csv",
        summary=R + "/work/forum.json",
    log:
        "logs/{dataset}/read_forum.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(
            "read_forum",
            lambda w: {"forum": data(w).forum.model_dump(exclude={"link"}), **source_settings(w, "forum")},
        ),
    script:
        "../workflow_scripts/read_forum.py"


rule read_labels:
    input:
        sources("labels"),
        RECORDS,
    output:
        R + "/work/labels.parquet",
    log:
        "logs/{dataset}/read_labels.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("read_labels", lambda w: {"labels": data(w).labels, **source_settings(w, "labels")}),
    script:
        "../workflow_scripts/read_labels.py"


rule read_catalogue:
    input:
        sources("catalogue"),
        RECORDS,
    output:
        R + "/work/catalogue.parquet",
    log:
        "logs/{dataset}/read_catalogue.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(
            "read_catalogue",
            lambda w: {
                "catalogue": data(w).catalogue,
                "images": data(w).images,
                "split_column": data(w).split.column,
                "downloads": DOWNLOADS if any(image.url for image in data(w).images) else None,
                **source_settings(w, "catalogue"),
            },
        ),
    script:
        "../workflow_scripts/read_catalogue.py"


rule crossmatch:
    input:
        comments=COMMENTS,
        tags=raw_tags,
        catalogue=work("catalogue.parquet", lambda dataset: dataset.catalogue),
    output:
        subjects=R + "/work/subjects.parquet",
        statuses=R + "/audit/crossmatch.csv",
    log:
        "logs/{dataset}/crossmatch.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings("crossmatch"),
    script:
        "../workflow_scripts/crossmatch.py"


rule clean_tags:
    input:
        tags=raw_tags,
        corrections=sources("corrections"),
        model=given_model_files,
        records=RECORDS,
    output:
        audit=report(R + "/audit/tags.csv", category="{dataset}", subcategory="Audit"),
        near_misses=R + "/audit/near_misses.csv",
        subject_tags=R + "/work/subject_tags.parquet",
        decisions=R + "/work/tag_decisions.parquet",
        undecided=R + "/work/near_misses.parquet",
        targets=R + "/work/targets.json",
    log:
        "logs/{dataset}/clean_tags.log",
    wildcard_constraints:
        dataset=OWN_DATASETS,
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings(
            "clean_tags",
            lambda w: {"tags": data(w).tags, **given_model(w), **source_settings(w, "corrections")},
        ),
    script:
        "../workflow_scripts/clean_tags.py"


rule label_subjects:
    input:
        subjects=work("subjects.parquet"),
        subject_tags=work("subject_tags.parquet"),
        targets=work("targets.json"),
    output:
        forum_subjects=R + "/work/forum_subjects.parquet",
        labelled=R + "/work/labelled.parquet",
        images=R + "/work/labelled.images.jsonl",
        forum_only=R + "/audit/forum_only.csv",
    log:
        "logs/{dataset}/label_subjects.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings("label_subjects"),
    script:
        "../workflow_scripts/label_subjects.py"


rule describe_forum:
    input:
        comments=COMMENTS,
        subjects=work("subjects.parquet"),
        forum_subjects=work("forum_subjects.parquet"),
        subject_tags=work("subject_tags.parquet"),
        decisions=work("tag_decisions.parquet"),
        targets=work("targets.json"),
    output:
        table=expand(R + "/audit/table_2{suffix}", suffix=TYPESET, allow_missing=True),
        usage=[report(R + "/audit/figure_2.png", category="{dataset}", subcategory="Audit"), R + "/audit/figure_2.pdf"],
        merges=[report(R + "/audit/figure_3.png", category="{dataset}", subcategory="Audit"), R + "/audit/figure_3.pdf"],
        overlap=[report(R + "/audit/figure_5.png", category="{dataset}", subcategory="Audit"), R + "/audit/figure_5.pdf"],
    log:
        "logs/{dataset}/describe_forum.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings("describe_forum", lambda w: {"has_catalogue": bool(data(w).catalogue)}),
    script:
        "../workflow_scripts/describe_forum.py"
