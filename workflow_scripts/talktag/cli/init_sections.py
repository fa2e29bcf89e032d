"""What `talktag init` proposes for each of its inputs: lines of YAML, written by hand so that they carry comments."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from talktag.catalogue.position_columns import resembling_positions
from talktag.catalogue.table import is_export
from talktag.errors import InputError, sample
from talktag.files.columns import plain_name
from talktag.files.ids import among, keys_of, tidy_ids
from talktag.files.tables import column_names, read_table
from talktag.forum.comments import read_forum
from talktag.images.refs import ImageSource
from talktag.labels.consensus import Counted, shares
from talktag.labels.matrix import MAJORITY
from talktag.labels.names import normalise
from talktag.labels.proposals import propose_targets
from talktag.labels.targets import require_two
from talktag.labels.votes import Votes
from talktag.settings.sections import RESERVED_NAMES, Catalogue, Forum, TargetVotes

SUGGESTED, ALSO_LISTED = 11, 30
FEWEST_SUBJECTS = FEWEST_VOTES = 10
NEARLY_ALL = 0.9
ID_NAMES = ("subjectid", "subjectids", "zooniverseid", "id", "sourcename", "sourceid", "iauname", "name", "objid")
# Where radio_subjects keeps its pictures: name, field and kind. A Panoptes export has any number, in `locations`.
RADIO_FIELDS = (("radio", "location.radio", "radio"), ("ir", "location.standard", "sky"))
PICTURE_URL = r"(?i)https?://(?!.*\.(?:mp[34]|m4a|wav|json|txt)$)"
KINDS = "radio: a radio map; sky: any other sky image; picture: has a fixed way up"


@dataclass
class Proposed:
    """For a source of labels."""

    section: list[str]
    keys: list[str]  # of the subjects that it speaks of
    targets: list[str] = field(default_factory=list)  # as lines, some of them commented out
    names: set[str] = field(default_factory=set)  # of the targets in use
    true: set[str] = field(default_factory=set)  # the keys of which one of those is true
    known: dict[str, set[str]] = field(default_factory=dict)  # by voted target, the keys of which it is true or false
    false: dict[str, set[str]] = field(default_factory=dict)

    def add(self, fields: dict[str, object], used: bool, *notes: str) -> None:
        listed = ", ".join(f"{key}: {quoted(value)}" for key, value in fields.items() if value)
        self.targets.append(f"    {'' if used else '# '}- {{{listed}}}  # {'; '.join(filter(None, notes))}")
        self.names |= {str(fields["name"])} if used else set()


def quoted(value: object) -> str:
    """JSON is YAML, and keeps a tag such as `no` or `123` text. YAML takes no unprintable character unescaped."""
    return json.dumps(value, ensure_ascii=not json.dumps(value, ensure_ascii=False).isprintable())


def propose_hashtags(forum: Forum, project: str, voted: Collection[str]) -> Proposed:
    tables = read_forum(forum)
    print(*tables.messages, sep="\n", end="\n" * bool(tables.messages))
    section = [
        "forum:",
        f"  comments: {quoted(list(map(str, forum.comments)))}",
        f"  encoding: {forum.encoding}",
        f"  columns: {quoted(forum.columns.model_dump(exclude_none=True))}  # other names, such as {{body: text}}",
        f"  date_order: {quoted(forum.date_order)}  # day_first or month_first, if dates could be either",
        f"  boards: {quoted(forum.boards)}  # titles, or all; by default only the board for subject notes",
        f"  exclude_boards: {quoted(forum.exclude_boards)}",
        '  # link: "https://www.zooniverse.org/projects/OWNER/PROJECT/talk/subjects/{subject_id}"',
    ]
    proposed = Proposed(section, tables.comments["key"].tolist())
    proposals = propose_targets(tables, [project])[: SUGGESTED + ALSO_LISTED]
    if not voted:
        require_two([each.target.name for each in proposals])
    taken = [not set(map(normalise, voted)).isdisjoint(map(normalise, each.target.spellings)) for each in proposals]
    good = [
        rank < SUGGESTED and each.subjects >= FEWEST_SUBJECTS and not (each.objection or taken[rank])
        for rank, each in enumerate(proposals)
    ]
    # A hashtag target gets its negatives from the others, so it takes two.
    used = good if sum(good) > 1 else [rank < 2 and not voted for rank in range(len(good))]
    spellings = set(map(normalise, voted))
    for each, use, is_taken in zip(proposals, used, taken, strict=True):
        notes = f"{each.subjects} subjects", each.objection, "a target above has it" * is_taken
        proposed.add(each.target.model_dump(), use, *notes)
        spellings.update(map(normalise, each.target.spellings if use else ()))
    proposed.true = set(tables.hashtags["key"][tables.hashtags["raw"].map(normalise).isin(spellings)])
    return proposed


def propose_votes(votes: Votes, id_column: str | None, has_forum: bool) -> Proposed:
    header = list(filter(None, column_names(votes.path, votes.encoding)))
    if "annotations" not in map(plain_name, header):
        own = id_column if plain_name(id_column or "") in map(plain_name, header) else None
        votes = votes.model_copy(update={"id": own or _named_id(header) or header[0]})
    counted = votes.counted({})
    print(*counted.remarks, sep="\n", end="\n" * bool(counted.remarks))
    settings = votes.model_dump(mode="json", exclude_defaults=True) | counted.settings
    keys = keys_of(counted.subjects["subject_id"])
    proposed = Proposed(["votes:", *(f"  {key}: {quoted(value)}" for key, value in settings.items())], keys.tolist())
    # The details of a mark or of a survey's choice come after the questions themselves.
    answers = sorted(counted.proposals(), key=lambda each: ("." in (each[1].task or ""), -each[2]))
    names = [re.sub(r"[\W_]+", "_", answer.lower())[:40].strip("_") or "answer" for answer, *_ in answers]
    times = Counter(map(normalise, names))
    for name, (_, wanted, count) in list(zip(names, answers, strict=True))[: SUGGESTED + ALSO_LISTED]:
        if times[normalise(name)] > 1 or name in (*RESERVED_NAMES, "yes", "no") or name[0].isdigit():
            name = re.sub(
                r"[\W_]+", "_", " ".join([wanted.task or "votes", *wanted.question])[:30].lower() + f" {name}"
            )
        use = len(proposed.names) < SUGGESTED and (count >= FEWEST_VOTES or not proposed.names)
        objection = "needs another name" * (normalise(name) in map(normalise, proposed.names))
        if use and not objection:
            objection = _take(proposed, counted, name, wanted, keys, has_forum)
        fields: dict[str, object] = {"name": name, "votes": wanted.model_dump(exclude_defaults=True)}
        proposed.add(fields, use and not objection, f"{count:,} votes", objection)
    return proposed


def _take(
    proposed: Proposed, counted: Counted, name: str, wanted: TargetVotes, keys: pd.Series, has_forum: bool
) -> str:
    """Note the subjects that a target labels, or else say why it can be none."""
    try:
        values, people = shares(counted.count(name, wanted), wanted.branch)
    except InputError as error:
        return str(error).partition(": ")[2]
    false = (values < MAJORITY) & (people > 0)
    if not false.any() and (has_forum or not people.all()):
        return "true of every subject, so it cannot be learned"
    proposed.known[name], proposed.false[name] = set(keys[people > 0].tolist()), set(keys[false].tolist())
    proposed.true.update(keys[values >= MAJORITY].tolist())
    return ""


def _named_id(header: Sequence[str]) -> str | None:
    plain = {plain_name(name): name for name in header}
    return next((plain[name] for name in ID_NAMES if name in plain), None)


def catalogue_lines(catalogue: Catalogue, keys: Collection[str], given: Sequence[ImageSource]) -> list[str]:
    """`keys` are those of the subjects that were discussed or voted on. Images are proposed unless `given`."""
    path, known = catalogue.path, pd.Series(list(dict.fromkeys(keys)), dtype="str")
    names = list(dict.fromkeys(filter(None, column_names(path, catalogue.encoding))))
    images = [f"images:  # kind is {KINDS}", *(f"  - {quoted(each.model_dump())}" for each in given)] if given else []
    id_column, note = "subject_ids", ""
    if not is_export(names):
        rows = read_table(path, {name: (name,) for name in (*names, catalogue.id) if name}, names, catalogue.encoding)
        id_column = catalogue.id or _id_column(rows, known, path)
        own = _keys(rows[id_column], path)
        if len(known):
            note = f"  # matches {among(known, own).sum()} of {len(known)} subjects"
            rows = rows[among(own, known)]
        images = images or _image_lines(catalogue, rows[~own[rows.index].duplicated()], id_column)
    section = [f"  path: {quoted(str(path))}", f"  encoding: {catalogue.encoding}", f"  id: {quoted(id_column)}{note}"]
    return ["catalogue:", *section, *images]


def _id_column(rows: pd.DataFrame, known: pd.Series, path: Path) -> str:
    """The one that holds most of the known ids. With none known, one that is named so, or that could be a name."""
    keys = {str(name): _keys(cells, path) for name, cells in rows.items()}
    if len(known):
        matches = pd.Series({name: among(known, own).sum() for name, own in keys.items()})
        if not matches.max():
            raise InputError(
                f"{path}: none of its columns ({sample(keys, 30)}) holds subject ids such as {sample(known, 3)}."
            )
        return str(matches.idxmax())
    filled = [name for name, own in keys.items() if (own != "").all() and not resembling_positions([name])]
    names = [name for name in filled if keys[name].is_unique and not keys[name].str.fullmatch(r"-?\d*[.,]\d+.*").any()]
    if not (found := _named_id(names) or _named_id(filled) or next(iter(names), None)):
        raise InputError(f"{path}: none of its columns ({sample(keys, 30)}) names each subject. Give one as --id.")
    return found


def _keys(cells: pd.Series, path: Path) -> pd.Series:
    try:
        return keys_of(tidy_ids(cells, path))
    except InputError:  # numbers such as 1.2e+05, which are a mistake only in the column of ids
        return keys_of(cells)


def _image_lines(catalogue: Catalogue, rows: pd.DataFrame, id_column: str) -> list[str]:
    """An image that many subjects lack is commented out, because they would be left out of training."""
    frames = rows.filter(regex="(?i)^locations").apply(lambda cells: cells.str.count("https?://")).sum(axis=1).max()
    frames = int(frames) if len(rows) else 0
    fields = [*RADIO_FIELDS, *((f"subject{i or ''}", f"locations.{i}", "picture") for i in range(frames))]
    names = [id_column, *(field for _, field, _ in fields)]
    urls = read_table(catalogue.path, {name: (name,) for name in names}, names, catalogue.encoding).loc[rows.index]
    images = [
        (name, "url", f"{{{field}}}", kind, count)
        for name, field, kind in fields
        if field in urls and (count := urls[field].str.match(PICTURE_URL).sum())
    ]
    for name, cells in () if images else rows.items():
        if (count := cells.str.contains(r"(?i)\.(?:png|jpe?g|fits)(?:\.gz)?$").sum()) > len(rows) / 2:
            key, folder = ("url", "") if cells.str.match("https?://").any() else ("path", f"{catalogue.path.parent}/")
            if folder and (filled := cells[cells != ""]).str.startswith("/").all():
                folder = posixpath.join(posixpath.commonpath(list(map(posixpath.dirname, filled))), "")
            if folder:
                count = sum(Path(folder, cell.strip().replace("\\", "/")).is_file() for cell in cells.tolist())
            name, template = re.sub(r"\W+", "_", str(name)), f"{folder}{{{name}}}"
            is_map = cells.str.contains(r"(?i)\.fits(?:\.gz)?$").any()
            images.append((name, key, template, "sky" if is_map else "picture", count))
    most = max((count for *_, count in images), default=0)
    lines = [f"{'' if most else '# '}images:  # kind is {KINDS}"]
    for name, key, template, kind, count in images or [("radio", "path", f"images/{{{id_column}}}.png", "radio", 0)]:
        entry = f"  - {{name: {quoted(name)}, {key}: {quoted(template)}, kind: {kind}}}"
        entry += f"  # {count} of {len(rows)} subjects" if count else "  # no such files" * bool(images)
        lines.append(entry if count > NEARLY_ALL * most else f"# {entry}")
    return lines
