"""What the report and the digest share: one offline page from a template, in which users' text stays text."""

from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import jinja2
import pandas as pd

from talktag.evaluation.typesetting import Estimate
from talktag.files.outputs import SIMULATED


def render(template: Path, name: str, simulated: bool, **values: object) -> str:
    """The template extends `frame.html`. `name` is the data set's."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    return environment.get_template(template.name).render(
        kind=template.stem, name=name, date=f"{datetime.now(UTC):%Y-%m-%d}", simulated=simulated and SIMULATED, **values
    )


def link_to(subject_id: str, template: str | None) -> str | None:
    return template and template.replace("{subject_id}", quote(subject_id, safe=""))


def cell(value: Estimate | str | float | pd.Timestamp) -> str:
    if isinstance(value, Estimate | str):
        return str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}"
