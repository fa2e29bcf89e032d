# Each learner is fitted on its own, and models fuse them.

from talktag.learners.kinds import MODULES
from talktag.model.description import CARD

ALL_LEARNERS = lambda w: MODULES.values()
FIT, FUSE = wired(wiring.fit), wired(wiring.fuse)
BASELINE = lambda w: wiring.training_files(w.dataset, "baseline", ["text"] if w.model == "keyword" else [], "texts")


rule fit_learner:
    """One thread, so that the result does not depend on the number of cores."""
    input:
        lambda w: FIT(w).files(),
    output:
        layout.FITTED,
    log:
        "logs/{dataset}/fit.{recipe}.{learner}.log",
    conda:
        MODELS_ENV
    resources:
        **needs(8, 120),
    params:
        settings(FIT, modules=lambda w: [MODULES[FIT(w).learner.kind]]),
    script:
        "../workflow_scripts/train/fit_learner.py"


rule frame_images:
    """Each image is decoded here, once for all folds."""
    input:
        lambda w: FIT(w).files(),
    output:
        frames=layout.FRAMES,
        learner=f"{WORK}/frames/{{recipe}}/{{learner}}.json",
    log:
        "logs/{dataset}/frame_images.{recipe}.{learner}.log",
    priority: 1
    conda:
        MODELS_ENV
    threads: ENCODER_THREADS
    resources:
        **needs(4, 120),
    params:
        settings(FIT),
    script:
        "../workflow_scripts/train/frame_images.py"


rule fine_tune:
    """On a CPU it keeps to one core. Beside a cluster's card, several fetch its batches."""
    input:
        lambda w: FIT(w).files(),
        learner=rules.frame_images.output.learner,
    output:
        layout.FITTED_FOLD,
    log:
        "logs/{dataset}/fit.{recipe}.{learner}.{fold}.log",
    priority: 1
    conda:
        MODELS_ENV
    threads: lambda wildcards: 4 if CONFIG.device != "cpu" and (workflow.non_local_exec or workflow.remote_exec) else 1
    resources:
        **needs(8, 360, gpu=True),
    params:
        settings(FIT, encodes=True, modules=lambda w: [MODULES["fine_tuned"]]),
    script:
        "../workflow_scripts/train/fine_tune.py"


rule fuse_model:
    input:
        lambda w: FUSE(w).files(),
    output:
        scores=layout.SCORES,
        model=model_files(layout.MODEL),
        card=f"{layout.MODEL}/{CARD}",
    log:
        "logs/{dataset}/fuse.{recipe}.{model}.log",
    wildcard_constraints:
        recipe="paper|tuned",
    localrule: True
    conda:
        MODELS_ENV
    resources:
        **needs(4, 20),
    params:
        settings(FUSE),
    script:
        "../workflow_scripts/train/fuse_model.py"


rule score_baseline:
    input:
        lambda w: BASELINE(w).files(),
    output:
        layout.SCORES,
    log:
        "logs/{dataset}/{recipe}.{model}.log",
    wildcard_constraints:
        recipe="baseline",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings(BASELINE),
    script:
        "../workflow_scripts/train/score_baseline.py"
