"""The configuration, and the few functions that rules are wired with."""

import json
import re

import yaml
from snakemake.utils import update_config

from talktag.errors import InputError
from talktag.models.description import DESCRIPTION, WEIGHTS
from talktag.workflow.fingerprints import code_digest, folder_stamp, stamp
from talktag.workflow.locks import lock_results
from talktag.workflow.plan import ARCHIVE, Plan
from talktag.workflow.repeated_keys import require_distinct_keys


def or_exit(action, *arguments):
    try:
        return action(*arguments)
    except InputError as error:
        sys.exit(f"talktag: error: {error}")


or_exit(require_distinct_keys, map(Path, workflow.overwrite_configfiles))
defaults = yaml.safe_load((HOME / "config.yaml").read_bytes())
update_config(defaults, config)
config.update(defaults)
PLAN = or_exit(Plan, config)
CONFIG = PLAN.config
R = "results/{dataset}"
TABLES_ENV, MODELS_ENV = (str(HOME / "envs" / name) for name in ("tables.yaml", "models.yaml"))
TYPESET, PICTURES = (".csv", ".md", ".tex"), (".png", ".pdf")
OWN_DATASETS = "|".join(map(re.escape, PLAN.datasets))

# Snakemake cannot see a changed setting once its records are deleted. This file goes with them, and as an input of
# each rule that starts a chain, it then reruns everything.
RECORDS = ".snakemake/talktag-records"
if not Path(RECORDS).exists():
    Path(RECORDS).parent.mkdir(exist_ok=True)
    Path(RECORDS).touch()


wildcard_constraints:
    dataset=f"{OWN_DATASETS}|{ARCHIVE}",
    recipe="paper|tuned|baseline",
    scope="labelled|background|catalogue|topics",
    input=r"[\w-]+",
    image=r"[\w-]+",
    member=r"\w+",
    model=r"\w+",
    shard=r"\d+",
    shards=r"\d+",
    fold=r"\d+",


onstart:
    or_exit(lock_results, PLAN.datasets)


def data(wildcards):
    return PLAN.datasets[wildcards.dataset]


def recipe_of(wildcards):
    return PLAN.recipe(wildcards.dataset, wildcards.recipe)


def settings(script, values=lambda wildcards: {}, learners=lambda wildcards: ()):
    """A rule's one param: all that its result depends on but its inputs, as JSON with sorted keys."""

    def as_json(wildcards):
        code = code_digest(f"{script}.py", *(f"talktag/models/{name}.py" for name in learners(wildcards)))
        dataset = PLAN.datasets.get(wildcards.get("dataset"))
        tracked = {"code": code, "simulated": bool(dataset and dataset.simulated), **values(wildcards)}
        return json.dumps(tracked, sort_keys=True, default=lambda v: str(v) if isinstance(v, Path) else v.model_dump())

    return as_json


def present(paths):
    """A missing file is left to its reader, which says so more clearly than Snakemake does."""
    return [path for path in paths if Path(path).exists()]


def sources(*sections):
    def files(wildcards):
        paths = PLAN.source_files(wildcards.dataset, *sections)
        return paths if PLAN.demo else present(paths)

    return files


def source_settings(wildcards, section):
    files = None if PLAN.demo else stamp(PLAN.source_files(wildcards.dataset, section))
    return {"root": PLAN.root(wildcards.dataset), "files": files}


def work(name, needed=lambda dataset: True):
    """An intermediate file as an input, for the data sets that have it."""
    return lambda wildcards: f"results/{wildcards.dataset}/work/{name}" if needed(data(wildcards)) else []


def needs(memory_gb, minutes, gpu=False):
    """Resources that double on each retry."""
    return {
        "mem_mb": lambda wildcards, attempt: 1000 * memory_gb * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: minutes * 2 ** (attempt - 1),
        **({"gpu": 1} if gpu and CONFIG.device != "cpu" else {}),
    }


def model_files(folder):
    return [f"{folder}/{name}" for name in (DESCRIPTION, WEIGHTS)]


def given_model_files(wildcards):
    folder = PLAN.model_folder(wildcards.dataset)
    trained_here = any(folder.is_relative_to(f"results/{name}") for name in PLAN.trained)
    files = model_files(folder) if data(wildcards).model else []
    return files if trained_here else present(files)


def given_model(wildcards):
    folder = PLAN.model_folder(wildcards.dataset)
    return {"model": folder, "model_files": folder_stamp(folder)} if data(wildcards).model else {"model": None}
