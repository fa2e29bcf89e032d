# From the raw files to the labelled subjects. Its priority brings mistakes to light before heavy work.

from talktag.labels.votes import EXCLUSIVE

FORUM = lambda w: data(w).forum.model_copy(update={"link": None})
LABELS = lambda source=None: lambda w: jobs.ReadLabels(
    source=PLAN.label_sources[w.dataset][source or w.source],
    targets={target.name: target.votes for target in data(w).tags.targets if target.votes and source == "votes"},
)
CATALOGUE = lambda w: jobs.ReadCatalogue(
    catalogue=data(w).catalogue,
    images=data(w).images,
    split_column=data(w).split.column,
    root=str(PLAN.root(w.dataset)),
    downloads=str(PLAN.downloads) if any(image.downloads for image in data(w).images) else "",
)
TILES = lambda w: [path for image in data(w).images for path in or_exit(image.watched, PLAN.root(w.dataset))]
TAGS = lambda w: jobs.CleanTags(
    tags=PLAN.tags(w.dataset),
    model=data(w).model and str(PLAN.model_folder(w.dataset)),
    split=None if data(w).tags.targets or data(w).model else data(w).split,
)


rule read_forum:
    input:
        files_of(FORUM),
        held("boards"),
        RECORDS,
    output:
        comments=layout.COMMENTS,
        hashtags=layout.HASHTAGS,
        uses=f"{WORK}/hashtag_uses.parquet",
        counts=f"{RESULTS}/audit/comments.csv",
        boards=f"{RESULTS}/audit/boards.csv",
        denials=f"{RESULTS}/audit/denials.csv",
        summary=f"{WORK}/forum.json",
    log:
        "logs/{dataset}/read_forum.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(FORUM, users_files(FORUM)),
    script:
        "../workflow_scripts/audit/read_forum.py"


COMMENTS = if_it_has("forum", rules.read_forum.output.comments)


rule read_labels:
    input:
        files_of(LABELS()),
        RECORDS,
    output:
        statements=layout.STATEMENTS,
    log:
        "logs/{dataset}/read_labels.{source}.log",
    wildcard_constraints:
        source=r"(?!votes|verdict)\w+",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings(LABELS(), users_files(LABELS())),
    script:
        "../workflow_scripts/audit/read_labels.py"


rule read_votes:
    input:
        files_of(LABELS("votes")),
        RECORDS,
    output:
        statements=expand(layout.STATEMENTS, source="votes", allow_missing=True)[0],
        votes=f"{RESULTS}/audit/votes.csv",
        answers=f"{RESULTS}/audit/vote_answers.csv",
        consensus=f"{RESULTS}/audit/consensus.csv",
        summary=f"{RESULTS}/audit/vote_summary.csv",
        exclusive=EXCLUSIVE,
    log:
        "logs/{dataset}/read_votes.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(2, 60),
    params:
        settings(LABELS("votes"), users_files(LABELS("votes"))),
    script:
        "../workflow_scripts/audit/read_labels.py"


rule read_verdicts:
    input:
        files_of(LABELS("verdict")),
        RECORDS,
    output:
        statements=expand(layout.STATEMENTS, source="verdict", allow_missing=True)[0],
        disagreements=f"{RESULTS}/audit/disagreements.csv",
    log:
        "logs/{dataset}/read_verdicts.log",
    priority: 10
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings(LABELS("verdict"), users_files(LABELS("verdict"))),
    script:
        "../workflow_scripts/audit/read_labels.py"


rule read_catalogue:
    input:
        files_of(CATALOGUE),
        RECORDS,
    output:
        subjects=f"{WORK}/catalogue.parquet",
        images=f"{WORK}/images.jsonl",
        understood=f"{RESULTS}/audit/catalogue.parquet",
        note=f"{RESULTS}/audit/catalogue.txt",
    log:
        "logs/{dataset}/read_catalogue.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(CATALOGUE, lambda w: users_files(CATALOGUE)(w) + TILES(w)),
    script:
        "../workflow_scripts/audit/read_catalogue.py"


rule crossmatch:
    input:
        comments=COMMENTS,
        statements=lambda w: PLAN.statements(w.dataset),
        catalogue=if_it_has("catalogue", rules.read_catalogue.output.subjects),
    output:
        subjects=f"{WORK}/subjects.parquet",
        statuses=f"{RESULTS}/audit/crossmatch.csv",
    log:
        "logs/{dataset}/crossmatch.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(),
    script:
        "../workflow_scripts/audit/crossmatch.py"


rule clean_tags:
    input:
        files_of(TAGS),
        held("targets"),
        lambda w: PLAN.present(PLAN.given_model(w.dataset)),
        RECORDS,
        statements=lambda w: PLAN.statements(w.dataset),
        subjects=lambda w: rules.crossmatch.output.subjects if TAGS(w).split else [],
    output:
        audit=shown(f"{RESULTS}/audit/tags.csv", "Audit"),
        near_misses=f"{RESULTS}/audit/near_misses.csv",
        related=f"{RESULTS}/audit/related_tags.csv",
        support=f"{RESULTS}/audit/targets.csv",
        subject_tags=f"{WORK}/subject_tags.parquet",
        pairs=layout.PAIRS,
        decisions=f"{WORK}/tag_decisions.parquet",
        undecided=f"{WORK}/near_misses.parquet",
        targets=layout.TARGETS,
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
        settings(TAGS, lambda w: users_files(TAGS)(w) + PLAN.given_model(w.dataset)),
    script:
        "../workflow_scripts/audit/clean_tags.py"


rule label_subjects:
    input:
        subjects=rules.crossmatch.output.subjects,
        subject_tags=rules.clean_tags.output.subject_tags,
        pairs=rules.clean_tags.output.pairs,
        targets=layout.TARGETS,
    output:
        forum_subjects=f"{WORK}/forum_subjects.parquet",
        labelled=layout.LABELLED,
        all_labelled=layout.ALL_LABELLED,
        labels=f"{RESULTS}/audit/labels.csv",
        agreement_csv=f"{RESULTS}/audit/agreement.csv",
        agreement=f"{WORK}/agreement.parquet",
        forum_only=f"{RESULTS}/audit/forum_only.csv",
    log:
        "logs/{dataset}/label_subjects.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(lambda w: jobs.LabelSubjects(learned=w.dataset not in PLAN.only_counted)),
    script:
        "../workflow_scripts/audit/label_subjects.py"


rule describe_forum:
    input:
        comments=COMMENTS,
        catalogue=if_it_has("catalogue", rules.read_catalogue.output.subjects),
        subjects=rules.crossmatch.output.subjects,
        forum_subjects=rules.label_subjects.output.forum_subjects,
        subject_tags=rules.clean_tags.output.subject_tags,
        decisions=rules.clean_tags.output.decisions,
        targets=layout.TARGETS,
    output:
        table=typeset(f"{RESULTS}/audit/table_2"),
        usage=figure(f"{RESULTS}/audit/figure_2", "Audit"),
        merges=figure(f"{RESULTS}/audit/figure_3", "Audit"),
        overlap=figure(f"{RESULTS}/audit/figure_5", "Audit"),
    log:
        "logs/{dataset}/describe_forum.log",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(),
    script:
        "../workflow_scripts/audit/describe_forum.py"
