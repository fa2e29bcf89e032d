"""Putting the report together."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from talktag.catalogue.crossmatch import forum_only
from talktag.evaluation.paper_tables import MODEL_TITLES, rarest_first
from talktag.files.outputs import read_json
from talktag.images.lists import entries, problems
from talktag.images.thumbnails import data_url
from talktag.machine.installation import package_versions
from talktag.model.description import read_description
from talktag.report import findings, provenance, tables
from talktag.report.galleries import card_maker, galleries, waiting_in
from talktag.report.inputs import ReportInputs
from talktag.report.rendering import link_to, render
from talktag.tagging.candidates import tag_rates

ROWS_SHOWN = 500


def render_report(given: ReportInputs, simulated: bool) -> str:
    tags, dataset = list(read_json(given.targets)), pd.read_parquet(given.dataset)
    chosen = read_description(given.model.parent)
    return render(
        Path(__file__).with_name("templates") / "report.html",
        given.name,
        simulated,
        heading=tables.heading,
        rows_shown=ROWS_SHOWN,
        link_to=lambda subject_id: link_to(subject_id, given.link),
        figures={path.stem: _picture(path) for path in given.figures},
        chosen=[f"{model.recipe} {MODEL_TITLES[model.name]}" for model in chosen.models],
        samples=_records(given.samples),
        sample_figures=[list(map(_picture, own)) for own in given.sample_figures],
        topics=_records(given.topics),
        **_data(given, tags),
        **_scores(given, dataset, tags),
        **_pictures(given, dataset, tags),
        checksums=provenance.checksums(
            given.sources, entries(*given.manifests), (read_description(path.parent) for path in given.models)
        ),
        # Training may have run in another environment, whose versions the model recorded.
        versions=package_versions() | chosen.versions,
        settings=provenance.settings_text(given.settings),
    )


def _data(given: ReportInputs, tags: list[str]) -> dict[str, object]:
    funnel, spellings = pd.read_parquet(given.funnel), pd.read_parquet(given.decisions)
    unlisted = forum_only(pd.read_parquet(given.forum_subjects), pd.read_parquet(given.subject_tags))
    drift, unusable = findings.drift(funnel, tags), problems(entries(*given.manifests))
    return {
        "about_subjects": list(findings.about_subjects(funnel)),
        "about_drift": findings.about_drift(drift),
        "forum": read_json(given.forum) if given.forum else None,
        "funnel": tables.funnel_by_tag(funnel),
        "image_problems": unusable.assign(path=[Path(path).name for path in unusable["path"]]),
        "forum_only": unlisted,
        "spellings": spellings[spellings["target"] != ""].sort_values("target", kind="stable"),
        "other_spellings": spellings[spellings["target"] == ""].drop(columns="target"),
        "typed": spellings["subjects"].any(),
        "near_misses": pd.read_parquet(given.near_misses),
        "agreement": pd.read_parquet(given.agreement),
        "drift": drift,
    }


def _scores(given: ReportInputs, dataset: pd.DataFrame, tags: list[str]) -> dict[str, object]:
    tagger, comparisons = pd.read_parquet(given.tagger_per_tag), pd.read_parquet(given.comparisons)
    per_tag = pd.concat([pd.read_parquet(given.per_tag), tagger])
    summary = pd.concat(map(pd.read_parquet, (given.summary, given.tagger_summary)))
    judged = findings.verdicts(tagger, per_tag)
    text, tuning = (findings.answers_to(each, comparisons) for each in ("does text help", "does tuned beat paper"))
    return {
        "about_text": list(findings.about_text(text)),
        "gain_from_text": tables.gain_from_text(text, summary),
        "about_recipes": list(findings.about_recipes(tuning)),
        "gain_from_tuning": tables.gain_from_tuning(tuning, summary),
        "about_the_tagger": list(findings.about_the_tagger(judged, int((dataset["split"] == "test").sum()))),
        "about_models": findings.about_models(summary),
        "overview": tables.overview(judged),
        "judged": judged.to_dict("records"),
        "results": tables.results(per_tag, summary, rarest_first(dataset, tags)),
        "comparisons": tables.paired(comparisons),
    }


def _pictures(given: ReportInputs, dataset: pd.DataFrame, tags: list[str]) -> dict[str, object]:
    """Of the data set's subjects, and of the sample that stands for the unlabelled ones."""
    forum = pd.read_parquet(given.forum_subjects).assign(discussed=True, weight=1.0)
    subjects = pd.concat([pd.read_parquet(given.background), forum]).drop_duplicates("subject_id")
    scored = subjects.merge(pd.read_parquet(given.held_out), on="subject_id")
    card = card_maker(subjects, entries(*given.manifests, *given.other_images), given.kinds, given.link)
    waiting = waiting_in(given.to_check)
    shown = galleries(scored, dataset[dataset["split"] == "test"], tags, card, len(given.kinds), waiting)
    return {
        "card": card,
        "galleries": shown,
        "waiting": set(waiting),
        "rates": tag_rates([scored], tags).dropna(axis="columns", how="all"),
        "about_familiarity": list(findings.about_familiarity(scored)),
    }


def _picture(path: Path) -> str:
    return data_url(path.read_bytes(), "image/png")


def _records(path: Path | None) -> Sequence[object]:
    table = pd.read_parquet(path) if path else pd.DataFrame()
    return table.astype(object).where(table.notna(), None).to_dict("records")
