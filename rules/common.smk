# The configuration, and the few functions that rules are wired with.

import atexit
import re
import time
from contextlib import chdir, suppress
from functools import cache
from importlib.util import find_spec
from json import JSONDecodeError

from snakemake.io import IOFile

from talktag.dataset.lock import Lock
from talktag.machine.turns import cores_per_card
from talktag.machine.digests import code_digest, fingerprint
from talktag.errors import InputError
from talktag.machine.installation import HOME
from talktag.images.lists import files_in, refs_in
from talktag.model.description import model_files
from talktag.samples import check_file
from talktag.settings.records import Record
from talktag.workflow import job_settings as jobs
from talktag.workflow import layout, outdated, wiring
from talktag.workflow.layout import RESULTS, WORK
from talktag.workflow.locks import lock_earlier_boards, lock_earlier_results, lock_results
from talktag.workflow.plan import ARCHIVE, BENCHMARK, Plan
from talktag.workflow.config import require_distinct_keys
from talktag.images.download import retry_earlier_downloads


def or_exit(action, *arguments, **options):
    try:
        return action(*arguments, **options)
    except InputError as error:
        sys.exit(f"talktag: error: {error}")


or_exit(require_distinct_keys, map(Path, workflow.overwrite_configfiles))
PLAN = or_exit(Plan, config)
CONFIG = PLAN.config
config.update(cache=CONFIG.cache, device=CONFIG.device)
TABLES_ENV, MODELS_ENV = (str(HOME / "envs" / name) for name in ("tables.yaml", "models.yaml"))
STARTED = time.time()
OWN_DATASETS = "|".join(map(re.escape, PLAN.datasets))
ENCODER_THREADS = cores_per_card(workflow.resource_settings.cores, CONFIG.device, most=16)

# Snakemake cannot see a changed setting once its records are deleted. This file goes with them, and as an input of
# each rule that starts a chain, it then reruns everything.
RECORDS = ".snakemake/talktag-records"
if not Path(RECORDS).exists():
    Path(RECORDS).parent.mkdir(exist_ok=True)
    Path(RECORDS).touch()
for name in [*PLAN.datasets, BENCHMARK] if workflow.is_main_process else ():
    or_exit(Lock(name).notice_changes)


wildcard_constraints:
    dataset=f"{OWN_DATASETS}|{ARCHIVE}",
    recipe="paper|tuned|baseline",
    scope="catalogue|labelled|background|to_tag|topic_subjects",
    input=r"[\w-]+",
    image=r"[\w-]+",
    learner=r"\w+",
    model=r"\w+",
    shard=r"\d+",
    shards=r"\d+",
    fold=r"\d+",


onstart:
    or_exit(lock_results, PLAN.datasets)
    atexit.unregister(clear_outdated)
    for name, added in PLAN.additions.items():
        if what := [
            *(f"the target {tag!r}" for tag in added.targets),
            *(f"a sample of {s.tag!r}" for s in added.samples),
        ]:
            print(f"{name}: {PLAN.additions_file(name)} adds {', '.join(what)}.", flush=True)
    for name in PLAN.trained:
        lock_earlier_results(name, PLAN.datasets[name])
    for name in [] if workflow.touch else PLAN.datasets:
        or_exit(lock_earlier_boards, name, PLAN.datasets[name])
        or_exit(results_of(name).before_replacing, outputs_of(workflow.dag.needrun_jobs()))


onsuccess:
    clear_outdated(Path.cwd())


@cache
def results_of(name):
    patterns = [str(each) for made in workflow.rules for each in getattr(rules, made.name).output]
    return outdated.Results(name, patterns, lambda path: workflow.persistence.rule(IOFile(str(path))))


def outputs_of(jobs):
    return {Path(path) for job in jobs for path in job.output}


def clear_outdated(folder):
    if not workflow.scheduler or workflow.dryrun or workflow.touch or workflow.execution_settings.no_hooks:
        return
    with chdir(folder), suppress(InputError):  # a run that is still writing will do it
        lock_results(PLAN.datasets)
        current = outputs_of(workflow.dag.jobs)
        current |= {Path(path) for name in PLAN.datasets for path in PLAN.given_model(name)}
        others = {name: results_of(name).made() - current for name in PLAN.datasets}
        triggers = {each.item_to_choice() for each in workflow.rerun_triggers} & {"mtime", "params", "input"}
        current = outdated.up_to_date(config, triggers or ["mtime"]) if any(others.values()) else set()
        for name, paths in others.items():
            results_of(name).clear_away(paths - current)


# A run with nothing to do calls no handler.
if workflow.is_main_process:
    atexit.register(clear_outdated, Path.cwd())


def held(section):
    """An input that is renewed when the user changes that section of the lock."""
    return lambda wildcards: Lock(wildcards.dataset).note(section)


def installed(package):
    return [spec.origin] if package and package.isidentifier() and (spec := find_spec(package)) else []


def data(wildcards):
    return PLAN.datasets[wildcards.dataset]


def wired(function):
    """A function of `wiring`, as one of the wildcards."""
    return lambda wildcards: or_exit(function, PLAN, **wildcards)


def settings(values=lambda wildcards: Record(), watch=None, encodes=False, modules=lambda wildcards: ()):
    """A rule's one param. `watch` names files whose change counts; `modules` are loaded by name when the job runs."""

    def as_json(wildcards):
        script = Path(next(each.script for each in workflow.rules if as_json in each.params))
        record = values(wildcards)
        own_code = {type(part).__module__ for part in record.parts() if isinstance(part, Record)}
        return jobs.Params(
            settings=record,
            code=code_digest(
                f"{script.parent.name}.{script.stem}", "talktag.files.outputs", *own_code, *modules(wildcards)
            ),
            watched=watch and fingerprint(watch(wildcards)),
            simulated=or_exit(
                PLAN.simulated, wildcards.get("dataset"), tagged=script.parent.name in ("predict", "samples")
            ),
            precision=CONFIG.precision if encodes else None,
        ).model_dump_json()

    return as_json


def files_of(values):
    """The files that some settings name, as inputs."""
    return lambda wildcards: PLAN.present(values(wildcards).files())


def users_files(values):
    """The same, to watch. Those of the demo are outputs, which Snakemake watches."""
    return lambda wildcards: [] if PLAN.demo else values(wildcards).files()


def if_it_has(section, files):
    return lambda wildcards: files if getattr(data(wildcards), section) else []


def all_under(path):
    return [path, *sorted(Path(path).expanduser().rglob("*"))] if path else []


def shards_of(pattern):
    return expand(pattern, shard=range(CONFIG.shards), shards=CONFIG.shards, allow_missing=True)


def typeset(stem):
    return multiext(stem, ".csv", ".md", ".tex")


def shown(path, section):
    return report(path, category="{dataset}", subcategory=section)


def figure(stem, section):
    return [shown(f"{stem}.png", section), f"{stem}.pdf"]


def needs(memory_gb, minutes, gpu=False):
    """Resources that double on each retry."""
    return {
        "mem_mb": lambda wildcards, attempt: 1000 * memory_gb * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: minutes * 2 ** (attempt - 1),
        **({"gpu": 1} if gpu and CONFIG.device != "cpu" else {}),
    }


def image_list(wildcards):
    """A scope's list, its distinct files, and the signs that its downloads are done, if it has any."""
    images = [image for image in data(wildcards).images if wildcards.get("image") in (None, image.name)]
    done = rules.download_images.output if any(image.downloads for image in images) else []
    return expand(
        [*rules.list_images.output, *done], dataset=wildcards.dataset, scope=wildcards.get("scope", "labelled")
    )


def image_files(wildcards):
    """Snakemake calls this again just before the job, when the list is up to date."""
    listed, files, *downloaded = map(Path, image_list(wildcards))
    with suppress(FileNotFoundError, JSONDecodeError):  # its rule has yet to run, and so has all that reads it
        if downloaded and workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun:
            retry_earlier_downloads(STARTED, listed, files, *downloaded)
        if "image" in wildcards.keys():
            yield from dict.fromkeys(ref.path for ref in refs_in(listed, wildcards.image))
        else:
            yield from files_in(files)


def images(scope):
    """The inputs of a rule that reads a scope's images."""
    patterns = {"images": layout.IMAGE_LIST, "unchanged": rules.watch_images.output[0]}
    return {name: if_it_has("images", expand(each, scope=scope, allow_missing=True)) for name, each in patterns.items()}


def outputs(datasets, *rules):
    """What users read of these rules' outputs."""
    return [
        path
        for each in rules
        for path in expand([pattern for pattern in each.output if not pattern.startswith(WORK)], dataset=datasets)
    ]


def by_default(files):
    """Of a data set that is taught on the review page alone, only what the page makes: no paper's models, no report."""
    others = tuple(f"{layout.at(RESULTS, name)}/" for name in PLAN.taught_on_page)
    own = [str(path) for name in PLAN.taught_on_page for path in PLAN.loop_files(name)]
    return [*(path for path in files if not path.startswith(others)), *own]


def sample_files(wildcards):
    files = []
    for name in PLAN.datasets:
        if samples := PLAN.samples(name):
            binned = [stem for stem, each in samples.items() if each.sample.by]
            files += expand([*rules.make_sample.output, *rules.summarise_samples.output], dataset=name, sample=samples)
            files += expand(rules.bin_sample.output, dataset=name, sample=binned)
        for each in samples.values() if workflow.is_main_process and not workflow.dryrun else ():
            check_file.restore(each)
    return files
