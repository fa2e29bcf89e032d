"""Where labels come from besides the forum's hashtags, and the plainest source: a table of each subject's tags."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from talktag.errors import InputError
from talktag.forum.hashtags import raw_tag
from talktag.labels.names import normalise
from talktag.settings.fields import Encoding
from talktag.settings.records import Section
from talktag.settings.sections import TargetVotes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Reading:
    rows: "pd.DataFrame"  # key, subject_id, the `raw` tag, its `value` from 0 to 1, and the `weight` of that
    audit: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)  # by the rule's name for each output
    remarks: list[str] = field(default_factory=list)
    # Groups of targets that exclude each other. The rows of such a target name its `group`.
    exclusive: list[list[str]] = field(default_factory=list)


class LabelSource(Section):
    """A section of a data set."""

    name: ClassVar[str]
    # On one subject and tag, the highest rank holds. Hashtags have rank 0, and a source of that rank replaces them.
    rank: ClassVar[int]
    # A source that only names the tags that apply is taken to deny its other tags, on the subjects that it names.
    positive_only: ClassVar[bool]

    @abstractmethod
    def read(self, targets: Mapping[str, TargetVotes]) -> Reading: ...

    def statements(self, reading: Reading) -> "pd.DataFrame":
        return reading.rows.assign(source=self.name, rank=self.rank, positive_only=self.positive_only)


def hashtag_statements(hashtags: "pd.DataFrame") -> "pd.DataFrame":
    named = hashtags.filter(["key", "subject_id", "raw", "user"])
    return named.assign(value=1.0, weight=1.0, source="hashtag", rank=0, positive_only=True)


class LabelTable(LabelSource):
    name, rank, positive_only = "table", 0, True

    path: Path
    id: str
    column: str
    encoding: Encoding = "utf-8"

    def read(self, targets: object = None) -> Reading:
        from talktag.files.ids import keys_of, require_ids
        from talktag.files.tables import read_table

        rows = read_table(self.path, {"subject_id": (self.id,), "raw": (self.column,)}, encoding=self.encoding)
        ids = require_ids(rows["subject_id"], self.path)
        tags = rows.assign(key=keys_of(ids), subject_id=ids, raw=rows["raw"].str.split(";")).explode("raw")
        typed = tags["raw"].drop_duplicates()
        _require_plain_tags(typed, self.path)
        _require_semicolons(typed, self.path)
        tags["raw"] = tags["raw"].map(raw_tag).astype("str")
        return Reading(tags[tags["raw"] != ""].assign(value=1.0, weight=1.0).reset_index(drop=True))


def _require_plain_tags(typed: "pd.Series", path: Path) -> None:
    """Cleaning drops punctuation, so it would make a tag of JSON, and `lens` of `-lens`."""
    for line, tag in typed.items():
        if re.match(r"[\s\[]*\{\s*[\"']", tag):
            raise InputError(
                f"{path}, line {line}: holds the answers of a Panoptes classification export, not tags. "
                "Name the file under `votes`."
                if re.search(r"[\"']task[\"']", tag)
                else f"{path}, line {line}: holds JSON, not tags. Name a field in it, as in `column: metadata.tags`."
            )
        if re.match(r"['\"#(\[\s]*[-−–—!~¬]", raw_tag(tag)) and normalise(tag):
            raise InputError(
                f"{path}, line {line}: {tag.strip()[:60]!r} seems to deny a tag, but this table lists the tags that "
                "apply. Delete it, or give it the verdict `no` in a verdicts file."
            )


def _require_semicolons(typed: "pd.Series", path: Path) -> None:
    """A tag may hold a comma, but one that is made of other tags is a list."""
    known = set(map(normalise, typed)) - {""}
    for line, tag in typed.items():
        parts = list(filter(None, map(normalise, re.split(r"[,|\n]|\s#", tag))))
        if len(parts) > 1 and known.issuperset(parts):
            raise InputError(f"{path}, line {line}: {tag[:60]!r} looks like several tags. Separate them with ';'.")
