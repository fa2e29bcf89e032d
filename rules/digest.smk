# What the forum says, without any model.

from talktag.digest.settings import DigestSettings

DIGEST = lambda w: DigestSettings(tags=data(w).tags, known=data(w).known, link=data(w).forum.link)


rule write_digest:
    input:
        files_of(DIGEST),
        comments=layout.COMMENTS,
        uses=rules.read_forum.output.uses,
        forum=rules.read_forum.output.summary,
        catalogue=if_it_has("catalogue", rules.read_catalogue.output.subjects),
    output:
        subjects=f"{RESULTS}/digest/subjects.csv",
        targets=f"{RESULTS}/digest/targets.csv",
        months=f"{RESULTS}/digest/tags.csv",
        trends=f"{RESULTS}/digest/trends.csv",
        positions=f"{RESULTS}/digest/positions.csv",
        page=shown(f"{RESULTS}/digest.html", "Digest"),
    log:
        "logs/{dataset}/write_digest.log",
    priority: 10
    conda:
        TABLES_ENV
    resources:
        **needs(4, 10),
    params:
        settings(DIGEST, users_files(DIGEST)),
    script:
        "../workflow_scripts/digest/write_digest.py"
