"""All that the report is made from."""

from pathlib import Path

from pydantic import JsonValue

from talktag.settings.fields import Kind
from talktag.settings.records import Record


class ReportInputs(Record):
    name: str
    kinds: dict[str, Kind]
    link: str | None
    settings: JsonValue
    sources: list[Path]  # the user's own files
    forum: Path | None
    forum_subjects: Path
    subject_tags: Path
    decisions: Path
    near_misses: Path
    targets: Path
    dataset: Path
    funnel: Path
    agreement: Path
    manifests: list[Path]
    other_images: list[Path]
    models: list[Path]
    per_tag: Path
    summary: Path
    comparisons: Path
    figures: list[Path]
    model: Path  # the catalogue's
    background: Path
    held_out: Path
    tagger_per_tag: Path
    tagger_summary: Path
    samples: Path | None
    to_check: list[str]  # the check file of each sample, which no rule makes, so it is not a Path
    sample_figures: list[list[Path]]  # of each: its cuts, and its bins if it has any
    topics: Path | None
