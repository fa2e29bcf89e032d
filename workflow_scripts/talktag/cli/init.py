"""`talktag init`: a first configuration for a forum export or votes, and a catalogue."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

import click
import numpy as np

from talktag.cli.init_catalogue import catalogue_lines
from talktag.cli.init_votes import propose_votes
from talktag.cli.options import Command
from talktag.cli.yaml_lines import quoted, target_line
from talktag.files.errors import InputError
from talktag.forum.comments import ForumTables, read_forum
from talktag.labels.names import normalise
from talktag.labels.proposals import propose_targets
from talktag.labels.targets import require_two
from talktag.settings.forum import Forum
from talktag.workflow.config import parse_config

SUGGESTED, ALSO_LISTED = 11, 30
FEWEST_SUBJECTS = 10


def _forum_lines(forum: Forum) -> list[str]:
    return [
        "forum:",
        f"  comments: {quoted(list(map(str, forum.comments)))}",
        f"  encoding: {forum.encoding}",
        f"  columns: {quoted(forum.columns.model_dump(exclude_none=True))}  # other names, such as {{body: text}}",
        f"  date_order: {quoted(forum.date_order)}  # day_first or month_first, if dates could be either",
        f"  boards: {quoted(forum.boards)}  # titles, or all; by default only the board for subject notes",
        f"  exclude_boards: {quoted(forum.exclude_boards)}",
        '  # link: "https://www.zooniverse.org/projects/OWNER/PROJECT/talk/subjects/{subject_id}"',
    ]


def _hashtag_lines(forum: ForumTables, project: str, voted: Collection[str]) -> list[str]:
    proposals = propose_targets(forum, [project])[: SUGGESTED + ALSO_LISTED]
    if not voted:
        require_two([each.target.name for each in proposals])
    taken = [not set(map(normalise, voted)).isdisjoint(map(normalise, each.target.spellings)) for each in proposals]
    good = [
        rank < SUGGESTED and each.subjects >= FEWEST_SUBJECTS and not (each.objection or taken[rank])
        for rank, each in enumerate(proposals)
    ]
    # A hashtag target gets its negatives from the others, so it takes two.
    used = good if sum(good) > 1 else [rank < 2 and not voted for rank in range(len(good))]
    lines = []
    for rank, each in enumerate(proposals):
        note = "; ".join(
            filter(None, [f"{each.subjects} subjects", each.objection, "a target above has it" * taken[rank]])
        )
        lines.append(target_line(each.target.model_dump(), used[rank], note))
    return lines


@click.command(cls=Command)
@click.option("--comments", multiple=True, metavar="FILE...", help="One or more Talk exports.")
@click.option("--votes", type=Path, metavar="FILE", help="A classification export, or a table of counts.")
@click.option("--workflow", metavar="ID", help="Of the classification export, if it holds several.")
@click.option("--catalogue", type=Path, metavar="FILE", help="A table of the subjects, such as a subjects export.")
@click.option("--mosaics", multiple=True, metavar="PATTERN...", help="FITS tiles to cut the catalogue's sources from.")
@click.option("--size", metavar="ANGLE", help="Of each cutout, such as '3 arcmin'.")
@click.option("--encoding", default="utf-8", help="Of the exports.")
@click.option("--catalogue-encoding", default="utf-8")
@click.option("--boards", multiple=True, metavar="TITLE...", help="Or all. By default, the one for subject notes.")
@click.option("--exclude-boards", multiple=True, metavar="TITLE...", help="To use every board but these.")
@click.option("--columns", multiple=True, metavar="OURS=YOURS...", help="Such as subject_id=zid.")
@click.option("--date-order", type=click.Choice(["day_first", "month_first"]))
@click.option("--name", default="project", help="Of the data set.")
@click.option("--output", type=Path, default="talktag.yaml", metavar="FILE")
def command(
    name: str,
    output: Path,
    votes: Path | None,
    workflow: str | None,
    catalogue: Path | None,
    catalogue_encoding: str,
    columns: Sequence[str],
    mosaics: Sequence[str],
    size: str | None,
    **given: object,
) -> None:
    """Write a first configuration."""
    if not (given["comments"] or (votes and catalogue)):
        raise InputError("init needs --comments, or --votes with --catalogue. See `talktag init --help`.")
    if (mosaics or size) and not (mosaics and size and catalogue):
        raise InputError("--mosaics and --size go together, and need --catalogue. See `talktag init --help`.")
    images = [{"name": "radio", "kind": "radio", "mosaics": list(mosaics), "size": size}] if mosaics else []
    forum = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items() if value}
    forum = {"comments": "none", **forum, "columns": dict(pair.partition("=")[::2] for pair in columns)}
    sections = {"forum": forum, "catalogue": {"path": "", "id": "", "encoding": catalogue_encoding}, "images": images}
    try:
        dataset = parse_config({"datasets": {name: sections}}).datasets[name]
        assert dataset.forum and dataset.catalogue
        for source in dataset.images:
            source.watched(Path())  # a pattern that matches nothing is reported now
        lines, targets, keys, voted = [], [], [], set[str]()
        if votes:
            proposal = propose_votes(votes, workflow, dataset.forum.encoding)
            lines, targets, voted = proposal.section, proposal.targets, proposal.names
            keys = [each.lower() for each in proposal.subject_ids]
        if given["comments"]:
            tables = read_forum(dataset.forum)
            print(*tables.messages, sep="\n", end="\n" * bool(tables.messages))
            lines, targets = _forum_lines(dataset.forum) + lines, targets + _hashtag_lines(tables, name, voted)
            keys += tables.comments["key"].tolist()
        known = np.array(list(dict.fromkeys(keys)), object)
        lines = [
            'root: "."  # relative to where talktag runs; the paths below are relative to it',
            *lines,
            *(catalogue_lines(catalogue, dataset.catalogue.encoding, known, dataset.images) if catalogue else []),
            "tags:",
            "  # corrections: corrections.csv  # columns raw,cleaned; audit/near_misses.csv suggests rows",
            "  # Drop the targets that describe nothing, and merge synonyms with `from: [a, b]`.",
            "  targets:",
            *targets,
            "split:",
            "  by: id  # or first_comment",
            "# samples: [{tag: TARGET, purity: 0.9}]",
        ]
        with output.open("x", encoding="utf-8") as file:
            file.write(f"datasets:\n  {quoted(name)}:\n" + "".join(f"    {line}\n" for line in lines))
    except FileExistsError as error:
        raise InputError(f"{output} is already there. Move it, or give another --output.") from error
    except InputError as error:
        raise InputError(f"{error}\nFor init, such settings are options: see `talktag init --help`.") from error
    print(f"Wrote {output}. Check its targets, then run:")
    print(f"  talktag audit --configfile {shlex.quote(str(output))}")
