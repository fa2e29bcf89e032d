# Samples of stated purity or completeness, and the draws that measure them.

from talktag.samples import check_file

SAMPLE = lambda w: PLAN.samples(w.dataset)[w.sample]
STEMS = {stem for name in PLAN.datasets for stem in PLAN.samples(name)}


rule make_sample:
    input:
        # The review page's file is only watched: Snakemake fails a job whose input changes just as it ends.
        lambda w: [path for path in files_of(SAMPLE)(w) if path != layout.VERDICTS.format(dataset=w.dataset)],
        catalogue=rules.gather_predictions.output.catalogue,
        targets=layout.TARGETS,
    output:
        csv=f"{RESULTS}/samples/{{sample}}.csv",
        fits=f"{RESULTS}/samples/{{sample}}.fits",
        figure=figure(f"{RESULTS}/samples/{{sample}}", "Samples"),
        summary=f"{WORK}/samples/{{sample}}.parquet",
    log:
        "logs/{dataset}/make_sample.{sample}.log",
    wildcard_constraints:
        sample="|".join(map(re.escape, sorted(STEMS))) or "(?!)",
    conda:
        TABLES_ENV
    resources:
        **needs(4, 20),
    params:
        settings(SAMPLE, lambda w: check_file.watched(SAMPLE(w))),
    script:
        "../workflow_scripts/samples/make_sample.py"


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
