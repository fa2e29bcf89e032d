"""Members learn from one view of the subjects each, and models fuse them."""


def member_of(wildcards):
    return recipe_of(wildcards).members[wildcards.get("member", "fine_tuned")]


def member_data(wildcards):
    member = member_of(wildcards)
    vectors = member["learner"] not in ("words", "keywords")
    return PLAN.training_files(wildcards.dataset, wildcards.recipe, member["inputs"], vectors)


def model_parts(wildcards):
    dataset, recipe, files = wildcards.dataset, wildcards.recipe, {}
    for name in recipe_of(wildcards).models[wildcards.model]:
        member = recipe_of(wildcards).members[name]
        folds = [f".{fold}" for fold in range(member["settings"]["folds"])] if name == "fine_tuned" else [""]
        files[f"member_{name}"] = [f"results/{dataset}/work/members/{recipe}/{name}{fold}.safetensors" for fold in folds]
    for name in PLAN.model_inputs(dataset, recipe, wildcards.model) if dataset != ARCHIVE else ():
        files[f"encoder_{name}"] = encoder_file(recipe, name)
    return files | PLAN.training_files(dataset, recipe, [])


rule fit_member:
    """One thread, so that the result does not depend on the number of cores."""
    input:
        unpack(member_data),
    output:
        R + "/work/members/{recipe}/{member}.safetensors",
    log:
        "logs/{dataset}/fit.{recipe}.{member}.log",
    conda:
        MODELS_ENV
    resources:
        **needs(8, 120),
    params:
        settings("fit_member", member_of, learners=lambda w: [member_of(w)["learner"]]),
    script:
        "../workflow_scripts/fit_member.py"


rule fine_tune:
    input:
        unpack(lambda w: PLAN.training_files(w.dataset, w.recipe, []) | manifests(w)),
        encoder=lambda w: PLAN.encoder_file(w.recipe, "fine_tune"),
    output:
        R + "/work/members/{recipe}/fine_tuned.{fold}.safetensors",
    log:
        "logs/{dataset}/fine_tune.{recipe}.{fold}.log",
    priority: 1
    conda:
        MODELS_ENV
    resources:
        **needs(8, 360, gpu=True),
    params:
        settings("fine_tune", lambda w: member_of(w) | {"precision": CONFIG.precision}),
    script:
        "../workflow_scripts/fine_tune.py"


rule fuse_model:
    input:
        unpack(model_parts),
    output:
        scores=R + "/scores/{recipe}/{model}.parquet",
        description=R + "/models/{recipe}/{model}/model.json",
        weights=R + "/models/{recipe}/{model}/weights.safetensors",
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
        settings(
            "fuse_model",
            lambda w: {
                "text": recipe_of(w).text,
                "fused": recipe_of(w).fused,
                "inputs": {name: recipe_of(w).inputs[name] for name in PLAN.model_inputs(w.dataset, w.recipe, w.model)},
            },
        ),
    script:
        "../workflow_scripts/fuse_model.py"


rule score_baseline:
    input:
        unpack(lambda w: PLAN.training_files(w.dataset, "baseline", ["text"] if w.model == "keyword" else [])),
    output:
        R + "/scores/baseline/{model}.parquet",
    log:
        "logs/{dataset}/baseline.{model}.log",
    localrule: True
    conda:
        TABLES_ENV
    resources:
        **needs(2, 10),
    params:
        settings("score_baseline"),
    script:
        "../workflow_scripts/score_baseline.py"
