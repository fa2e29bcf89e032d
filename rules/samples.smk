# Samples of stated purity or completeness, and the draws that measure them.

SAMPLE = lambda w: PLAN.samples(w.dataset)[w.sample]
STEMS = "|".join(sorted({re.escape(stem) for name in PLAN.datasets for stem in PLAN.samples(name)})) or "(?!)"


rule make_sample:
    input:
        # The review page's file is only watched: Snakemake fails a job whose input changes just as it ends.
        lambda w: [path for path in files_of(SAMPLE)(w) if path != layout.VERDICTS.format(dataset=w.dataset)],
        catalogue=rules.gather_predictions.output.catalogue,
        targets=layout.TARGETS,
        columns=if_it_has("catalogue", own_columns("every")),
    output:
        sample=[f"{RESULTS}/samples/{{sample}}.{suffix}" for suffix in ("csv", "fits")],
        vetted=[f"{RESULTS}/samples/{{sample}}.vetted.{suffix}" for suffix in ("csv", "fits")],
        figure=figure(f"{RESULTS}/samples/{{sample}}", "Samples"),
        summary=f"{WORK}/samples/{{sample}}.parquet",
        bins=f"{WORK}/samples/{{sample}}.bins.parquet",
    log:
        "logs/{dataset}/make_sample.{sample}.log",
    wildcard_constraints:
        sample=STEMS,
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(SAMPLE, lambda w: check_file.watched(SAMPLE(w))),
    script:
        "../workflow_scripts/samples/make_sample.py"


rule bin_sample:
    input:
        bins=rules.make_sample.output.bins,
        summary=rules.make_sample.output.summary,
    output:
        csv=f"{RESULTS}/samples/{{sample}}.bins.csv",
        figure=figure(f"{RESULTS}/samples/{{sample}}.bins", "Samples"),
    log:
        "logs/{dataset}/bin_sample.{sample}.log",
    wildcard_constraints:
        sample=STEMS,
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings(),
    script:
        "../workflow_scripts/samples/bin_sample.py"


rule summarise_samples:
    input:
        lambda w: expand(rules.make_sample.output.summary, dataset=w.dataset, sample=PLAN.samples(w.dataset)),
    output:
        shown(f"{RESULTS}/samples/summary.csv", "Samples"),
        layout.SAMPLES,
    log:
        "logs/{dataset}/summarise_samples.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(1, 10),
    params:
        settings(lambda w: jobs.Named(name=" ".join(PLAN.samples(w.dataset)))),
    script:
        "../workflow_scripts/samples/summarise_samples.py"
