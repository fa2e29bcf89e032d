"""The last lines of a run: the headline scores and where to look, or what went wrong."""

import io
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import cast

from talktag.cli.options import as_option
from talktag.workflow import layout
from talktag.workflow.plan import Plan

# What each target leaves under results/<dataset>/, and under results/.
PLACES = {"audit": "audit", "embed": "embeddings", "train": "models", "tables": "tables", "report": "report.html"}
PLACES |= {"predict": "predictions", "samples": "samples", "explore": "explore"}
PLACES |= {"digest": "digest.html", "topics": "topics", "export": "archive"}
SHARED_PLACES = {"reproduce": "reproduce/comparison", "topic_benchmark": "topic_benchmark"}
TAIL = 12


def saved_summaries(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.glob(layout.SUMMARY.format(dataset="*"))}


def outcome(
    given: Mapping[str, object],
    targets: Collection[str],
    folder: Path,
    before: Mapping[Path, bytes],
    configfiles: Sequence[Path | str],
) -> Iterator[str]:
    """Only of what these targets have brought up to date: other results may be older than the settings."""
    with chdir(folder):
        plan = Plan(given)
    places = [folder / "results" / place for target, place in SHARED_PLACES.items() if target in targets]
    reviewable = []
    for name in plan.datasets:
        asked = {*targets, *(_in_all(plan, name) if "all" in targets else [])}
        reviewable += [name] * bool(asked & {"explore", "everything"})
        if name in plan.trained and asked & {"tables", "report"}:
            summary = folder / layout.at(layout.SUMMARY, name)
            yield from headline(name, summary.read_bytes(), before.get(summary))
        places += [folder / layout.at(layout.RESULTS, name) / PLACES[each] for each in PLACES if each in asked]
    yield from (f"See {place}" for place in places if place.exists())
    elsewhere = folder.resolve() != Path.cwd()
    start = f"cd {shlex.quote(str(folder))} && " * elsewhere
    options = as_option([Path(path).absolute() if elsewhere else path for path in configfiles])
    for name in reviewable:
        chosen = f" --dataset {shlex.quote(name)}" * (len(plan.datasets) > 1)
        yield f"To look at the subjects and judge them in your browser, run: {start}talktag review{options}{chosen}"


def _in_all(plan: Plan, name: str) -> list[str]:
    if name in plan.only_counted:
        return ["audit"]
    if name in plan.unlabelled:
        return ["explore"]
    if name in plan.taught_on_page:
        return ["predict", "samples", "explore"]
    return ["report" if name in plan.trained else "predict", "samples", *["explore"] * plan.demo]


def headline(name: str, summary: bytes, earlier: bytes | None) -> Iterator[str]:
    import pandas as pd

    from talktag.evaluation.bootstrap import ModelKey, richest
    from talktag.evaluation.paper_tables import MODEL_TITLES
    from talktag.evaluation.typesetting import Estimate
    from talktag.files.outputs import SIMULATED

    now, then = (
        pd.read_parquet(io.BytesIO(each)).query("metric == 'macro_f1'").set_index(["recipe", "model"]).to_dict("index")
        for each in (summary, earlier or summary)
    )
    baseline = ("baseline", "every_tag")
    tested = "on {subjects:,} test subjects and {tags} tags".format_map
    yield f"\n{name}: macro-F1 (95% interval) {tested(now[baseline])}"
    for key in [*sorted(richest(cast(list[ModelKey], list(now))).items()), baseline]:
        row, old, moved = now[key], then.get(key), "new"
        if old:
            moved = f"was {old['value']:.3f}"
            if tested(old) != tested(row):
                moved += f" {tested(old)}"
            elif moved == f"was {row['value']:.3f}":
                moved = "unchanged"
        score = Estimate(row["value"], row["low"], row["high"])
        yield f"  {key[0]:10}{MODEL_TITLES[key[1]]:12}{score}  {moved if earlier else ''}".rstrip()
    yield f"  {SIMULATED}.\n" if "simulated" in now[baseline] else ""


def failure(output: str) -> str:
    if mistakes := re.findall(r"^talktag: error: .*", output, re.M):
        return "\n".join(dict.fromkeys(mistakes))
    rules = ", ".join(dict.fromkeys(re.findall(r"^Error in rule (\w+):", output, re.M)))
    # A script's own traceback, or else Snakemake's first complaint.
    causes = re.findall(r"^Traceback .*\n(?: .*\n)+.*", output, re.M)[-1:]
    causes += re.findall(r"^(?:\w*(?:Error|Exception))\b.*(?:\n[^[\n].*)*", output, re.M)
    tail = [*causes, output][0].splitlines()[-TAIL:]
    return "\n".join(
        [f"talktag: {f'the rule {rules}' if rules else 'Snakemake'} failed:", *(f"  {line}" for line in tail)]
    )
