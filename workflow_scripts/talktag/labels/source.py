"""Where labels come from, besides the forum's hashtags."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from talktag.settings.records import Section
from talktag.settings.votes import TargetVotes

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
