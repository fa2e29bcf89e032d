"""Putting the report together."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from talktag.catalogue.crossmatch import forum_only
from talktag.evaluation import paper_tables
from talktag.evaluation.typesetting import Estimate
from talktag.files.outputs import SIMULATED, read_json, without_home
from talktag.images.manifest import problems
from talktag.images.thumbnails import data_url
from talktag.prediction.candidates import tag_rates
from talktag.report import findings, provenance
from talktag.report.galleries import card_maker, galleries, link_to

ROWS_SHOWN = 100


def render_report(files: Mapping[str, Any], config: dict[str, Any]) -> str:
    """`files` are the inputs of the rule write_report, and `config` has the one data set."""
    ((name, dataset),) = config["datasets"].items()
    tables = {key: pd.read_parquet(path) for key, path in files.items() if str(path).endswith(".parquet")}
    tags = list(read_json(files["targets"]))
    kinds = {image["name"]: image["kind"] for image in dataset["images"]}
    link = (dataset["forum"] or {}).get("link")
    manifests = {image: tables[f"manifest_{image}"] for image in kinds}
    scored = _held_out(tables)
    card = card_maker(pd.concat([scored, tables["forum_subjects"]]), kinds, link)
    test_ids = tables["dataset"]["subject_id"][tables["dataset"]["split"] == "test"]
    unlisted = forum_only(tables["forum_subjects"], tables["subject_tags"])
    drift, unusable = findings.drift(tables["funnel"], tags), problems(manifests)
    per_tag, summary, decisions = tables["per_tag"], tables["summary"], tables["tag_decisions"]
    topics = read_json(files["topics"]) if "topics" in files else []

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "card": lambda subject_id: card(subject_id, "")}
    return environment.get_template("report.html").render(
        name=name,
        simulated=dataset["simulated"] and SIMULATED,
        rows_shown=ROWS_SHOWN,
        link_to=lambda subject_id: link_to(subject_id, link),
        findings=[
            *findings.about_models(summary, per_tag, tables["comparisons"]),
            *findings.about_data(tables["funnel"], drift, len(unlisted), len(unusable)),
        ],
        figures={
            key: data_url(Path(path).read_bytes(), "image/png")
            for key, path in files.items()
            if key.startswith("figure_")
        },
        forum=read_json(files["forum"]) if "forum" in files else None,
        funnel=tables["funnel"],
        image_problems=unusable.assign(path=[Path(path).name for path in unusable["path"]]),
        forum_only=unlisted,
        merges=decisions[~decisions["reason"].isin(["unchanged", "special characters removed"])],
        near_misses=tables["near_misses"],
        drift=drift,
        pins=without_home(Path(files["pins"]).read_text(encoding="utf-8")),
        results={
            "Summary (the paper's Table D.1)": paper_tables.table_d1(summary),
            "F1 by tag (Table 4)": paper_tables.table_4(
                per_tag, paper_tables.rarest_first(tables["dataset"], tags).index
            ),
            "Precision and recall by tag (Table D.2)": paper_tables.table_d2(per_tag),
        },
        comparisons=tables["comparisons"],
        chosen=read_json(files["model"])["models"],
        rates=tag_rates([scored], tags),
        galleries=galleries(scored, test_ids, tags, card, len(kinds)),
        topics=topics,
        checksums=provenance.checksums(files["sources"], manifests, files["models"]),
        versions=provenance.versions(files["model"]),
        settings=provenance.settings_text(config),
    )


def _held_out(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The data set's subjects and the untagged sample, with their scores."""
    labelled = tables["forum_subjects"].assign(discussed=True, weight=1.0)
    subjects = pd.concat([tables["background"], labelled]).drop_duplicates("subject_id")
    return subjects.merge(tables["held_out"], on="subject_id")


def _cell(value: Any) -> str:
    if isinstance(value, Estimate | str):
        return str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}"
