"""`talktag init`: a first configuration that runs, for a forum export, votes, a catalogue, or any of them together."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import click
import yaml

from talktag.catalogue.table import read_catalogue
from talktag.cli.init_sections import (
    FEWEST_SUBJECTS,
    Proposed,
    catalogue_lines,
    propose_hashtags,
    propose_votes,
    quoted,
)
from talktag.cli.options import Command
from talktag.errors import InputError
from talktag.images.refs import Problem
from talktag.workflow.config import Dataset, parse_config
from talktag.workflow.plan import Plan


@click.command(cls=Command)
@click.option("--comments", multiple=True, metavar="FILE...", help="One or more Talk exports.")
@click.option("--votes", metavar="FILE", help="A classification export, or a table of counts.")
@click.option("--workflow", metavar="ID", help="Of the classification export, if it holds several.")
@click.option("--before-launch", is_flag=True, help="Count the votes from before the project's launch too.")
@click.option("--buttons", multiple=True, metavar="TASK...", help="Tasks in which nothing can be typed.")
@click.option("--total", metavar="COLUMN", help="Of a table of counts: how many people were asked.")
@click.option("--catalogue", metavar="FILE", help="A table of the subjects, such as a subjects export.")
@click.option(
    "--id", "id_column", metavar="COLUMN", help="Of the catalogue or the counts, if init takes the wrong one."
)
@click.option("--mosaics", multiple=True, metavar="PATTERN...", help="FITS tiles to cut the catalogue's sources from.")
@click.option("--size", metavar="ANGLE", help="Of each cutout, such as '3 arcmin'.")
@click.option("--encoding", default="utf-8", help="Of the exports.")
@click.option("--catalogue-encoding", default="utf-8")
@click.option("--boards", multiple=True, metavar="TITLE...", help="Or all. By default, the one for subject notes.")
@click.option("--exclude-boards", multiple=True, metavar="TITLE...", help="To use every board but these.")
@click.option("--columns", multiple=True, metavar="OURS=YOURS...", help="Such as subject_id=zid.")
@click.option("--date-order", type=click.Choice(["day_first", "month_first"]))
@click.option("--simulated", is_flag=True, help="Mark every result as simulated.")
@click.option("--name", default="project", help="Of the data set.")
@click.option("--output", type=Path, default="talktag.yaml", metavar="FILE")
def command(
    name: str,
    output: Path,
    votes: str | None,
    catalogue: str | None,
    id_column: str | None,
    catalogue_encoding: str,
    columns: Sequence[str],
    mosaics: Sequence[str],
    size: str | None,
    simulated: bool,
    **options: object,
) -> None:
    """Write a first configuration."""
    if not (options["comments"] or votes or catalogue):
        raise InputError("init needs --comments, --votes or --catalogue. See `talktag init --help`.")
    if (mosaics or size) and not (mosaics and size and (catalogue or votes)):
        raise InputError("--mosaics and --size go together, and need --catalogue. See `talktag init --help`.")
    if output.exists():
        raise InputError(f"{output} is already there. Move it, or give another --output.")
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in options.items() if value}
    counting = {key: given.pop(key) for key in list(given) if key in ("workflow", "before_launch", "buttons", "total")}
    catalogue = catalogue or (votes if mosaics else None)
    forum = {"comments": "none", **given, "columns": dict(pair.partition("=")[::2] for pair in columns)}
    sections: dict[str, object] = {
        "simulated": simulated,
        "forum": forum,
        "votes": votes and {"path": votes, "encoding": given["encoding"], **counting},
        "catalogue": catalogue and {"path": catalogue, "id": id_column or "", "encoding": catalogue_encoding},
        "images": [{"name": "radio", "kind": "radio", "mosaics": list(mosaics), "size": size}] if mosaics else [],
    }
    try:
        asked = parse_config({"datasets": {name: sections}}).datasets[name]
        text, sources = _proposed(
            name, asked if "comments" in given else asked.model_copy(update={"forum": None}), id_column
        )
        _require_that_it_runs(Plan(yaml.safe_load(text)).datasets[name], sources)
    except InputError as error:
        raise InputError(
            f"{error}\nNothing was written. For init, settings are options: see `talktag init --help`."
        ) from error
    with output.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"Wrote {output}. Check its {'targets' if sources else 'images'}, then run:")
    first = "audit digest" if "comments" in given else "audit" if sources else "review"
    print(f"  talktag {first} --configfile {shlex.quote(str(output))}")


def _proposed(name: str, asked: Dataset, id_column: str | None) -> tuple[str, list[Proposed]]:
    for source in asked.images:
        source.watched(Path())  # a pattern that matches nothing is reported before the slow reading
    sources = [propose_votes(asked.votes, id_column, bool(asked.forum))] if asked.votes else []
    if asked.forum:
        sources.append(propose_hashtags(asked.forum, name, sources[0].names if sources else ()))
    lines = ['root: "."  # relative to where talktag runs; the paths below are relative to it']
    lines += ["simulated: true"] * asked.simulated
    lines += [line for source in reversed(sources) for line in source.section]
    if asked.catalogue:
        lines += catalogue_lines(asked.catalogue, [key for source in sources for key in source.keys], asked.images)
        if not (sources or any(line.startswith("images:") for line in lines)):
            raise InputError(
                f"{asked.catalogue.path}: has no column of image files that exist, or of URLs. Give --mosaics and"
                " --size, or --comments or --votes."
            )
    if sources:
        lines += [
            "tags:",
            "  # corrections: corrections.csv  # columns raw,cleaned; audit/near_misses.csv suggests rows",
            "  # Drop the targets that describe nothing, and merge synonyms with `from: [a, b]`.",
            "  targets:" if any(source.names for source in sources) else "  # targets:",
            *(line for source in sources for line in source.targets),
            "split:",
            "  by: id  # or first_comment",
            "# samples: [{tag: TARGET, purity: 0.9}]",
        ]
    return f"datasets:\n  {quoted(name)}:\n" + "".join(f"    {line}\n" for line in lines), sources


def _require_that_it_runs(dataset: Dataset, sources: Sequence[Proposed]) -> None:
    """Votes alone are only counted. With text or images a model is trained, and that takes subjects to learn from."""
    known = {tag: keys for source in sources for tag, keys in source.known.items()}
    labelled, where = set().union(*known.values(), *(source.true for source in sources)), ""
    if dataset.catalogue:
        rows = read_catalogue(dataset.catalogue, [name for image in dataset.images for name in image.columns])
        listed = rows.subjects["key"].tolist()
        labelled, where = labelled.intersection(listed), f" in {dataset.catalogue.path}"
        for image in dataset.images:
            located = image.locate(rows, Path(), Path())
            shown = {key for key, each in zip(listed, located, strict=True) if not isinstance(each, Problem)}
            if not shown and isinstance(first := located[0], Problem):
                raise InputError(f"{dataset.catalogue.path}: no subject has an image ({first.reason}). {rows.note}")
            labelled, where = labelled & shown, f" with an image in {dataset.catalogue.path}"
    if not (sources and (dataset.forum or dataset.images)):
        return
    otherwise = " To count the votes and no more, give --votes alone." * bool(dataset.votes)
    if len(labelled) < FEWEST_SUBJECTS:
        raise InputError(
            f"Only {len(labelled)} subjects{where} have a label, and learning takes {FEWEST_SUBJECTS}.{otherwise}"
        )
    if not any(source.true & labelled for source in sources):
        raise InputError(f"No answer has a majority on any subject{where}, so nothing can be learned.{otherwise}")
    for tag, keys in known.items():
        if not sources[0].false[tag] & labelled and (len(dataset.tags.targets) == 1 or not keys >= labelled):
            raise InputError(f"No subject{where} is known not to be {tag!r}, so it cannot be learned.{otherwise}")
