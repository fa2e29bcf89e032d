"""The sections of a data set. docs/configuration.md explains each key."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, JsonValue, field_validator, model_validator

from talktag.settings.fields import AsTyped, Count, Encoding, OneOrMore, Share, Tag
from talktag.settings.records import Record, Section


class Catalogue(Section):
    path: Path
    id: str
    ra: str | None = None
    dec: str | None = None
    coordinates: bool = True
    encoding: Encoding = "utf-8"
    keep: Annotated[list[Annotated[str, AsTyped]], OneOrMore] = []


ALL_BOARDS = ["all"]
# A message that names boards which are not used says this, and so is kept out of every log.
MAY_BE_PRIVATE = "a board may be private"


class CommentColumns(Section):
    subject_id: str | None = None
    body: str | None = None
    created_at: str | None = None
    user: str | None = None
    comment_id: str | None = None
    focus_type: str | None = None
    board: str | None = None


class Forum(Section):
    comments: Annotated[list[Path], OneOrMore, Field(min_length=1)]
    columns: CommentColumns = Field(default_factory=CommentColumns)
    encoding: Encoding = "utf-8"
    date_order: Literal["day_first", "month_first"] | None = None
    boards: Annotated[list[str], OneOrMore, Field(min_length=1)] | None = None
    exclude_boards: Annotated[list[str], OneOrMore] = []
    link: Annotated[str, Field(pattern=r"^https?://.*\{subject_id\}")] | None = None
    tags: Path | None = None

    @property
    def only_excludes(self) -> bool:
        return bool(self.exclude_boards) and not self.boards


class VotesFile(Section):
    path: Path
    workflow: Annotated[str | None, AsTyped] = None
    encoding: Encoding = "utf-8"
    exclusive: list[Annotated[list[str], Field(min_length=2)]] = []
    # Of a table of counts:
    id: str | None = None
    total: str | None = None
    # Of an export:
    before_launch: bool = False
    buttons: Annotated[list[str], OneOrMore] = []


class TargetVotes(Section):
    branch: bool = True
    # From a table of counts:
    column: str | None = None
    total: str | None = None
    # From an export, though a reducer's table has tasks too:
    task: str | None = None
    answers: Annotated[list[Annotated[str, AsTyped]], OneOrMore] = []
    question: Annotated[list[str], OneOrMore] = []
    versions: Annotated[list[str], OneOrMore] = []

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        counted, exported = (self.column, self.total), (self.answers, self.question, self.versions)
        if not ((self.column and not any(exported)) or (self.task and self.answers and not any(counted))):
            raise ValueError("give `column` for a table of counts, or `task` and `answers` for an export")
        return self


# Target names share tables with these columns.
RESERVED_NAMES = ("step", "subjects", "simulated", "recipe", "model")
WILDCARD = "*"


class Target(Section):
    name: Tag
    sources: Annotated[list[Tag], OneOrMore] = Field(default=[], alias="from")
    votes: TargetVotes | None = None

    @property
    def spellings(self) -> list[str]:
        return [self.name, *self.sources]


class Tags(Section):
    corrections: Path | None = None
    encoding: Encoding = "utf-8"
    top: Annotated[int, Field(ge=2)] = 11
    ignore: Annotated[list[Tag], OneOrMore] = []
    min_volunteers: Count = 1
    targets: list[Target] = []

    def choosing(self) -> dict[str, JsonValue]:
        """The settings by which `top` chooses."""
        return self.model_dump(mode="json", exclude={"corrections", "encoding", "targets"})

    @field_validator("targets")
    @classmethod
    def _learnable(cls, targets: list[Target]) -> list[Target]:
        names = [target.name for target in targets]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name!r} is listed twice; keep one")
            if name in RESERVED_NAMES:
                raise ValueError(f"{name!r} is a column of our tables; rename the target and list it under `from`")
        return targets


class Split(Section):
    by: Literal["id", "first_comment", "column"] = "id"
    column: str | None = None
    test: Share = 0.15
    validation: Share = 0.15
    test_from: Annotated[str | None, AsTyped] = None
    validation_from: Annotated[str | None, AsTyped] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.by == "column") != (self.column is not None):
            raise ValueError("`by: column` and `column` go together")
        if self.column and (self.test_from or self.validation_from):
            raise ValueError("a split by column cannot also be pinned; remove test_from and validation_from")
        return self


class Predict(Section):
    background: Count = 1000
    single_network: bool | Literal["auto"] = "auto"
    candidates: Count = 5000
    per_list: Count = 200
    like: Annotated[list[Annotated[str, AsTyped]], OneOrMore] = []


class Bins(Section):
    column: Annotated[str, AsTyped]
    edges: Annotated[
        list[FiniteFloat],
        BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given),
        Field(min_length=1, max_length=50),
    ]

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: list[float]) -> list[float]:
        for lower, upper in pairwise(edges):
            if lower >= upper:
                raise ValueError(f"{upper:g} comes after {lower:g}; list the edges from low to high, each once")
        return edges


class Sample(Section):
    tag: Tag
    purity: Share | None = None
    completeness: Share | None = None
    check: Count = 150
    seed: int = 0
    by: Bins | None = None
    vet: bool = False

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if (self.purity is None) == (self.completeness is None):
            raise ValueError("give either `purity` or `completeness`, such as purity: 0.9")
        return self

    @property
    def stem(self) -> str:
        """Of its files' names."""
        stem = re.sub(r"[^\w-]+", "_", self.tag.lower()).strip("_")[:60]
        return "summary_" if stem == "summary" else stem


def _distinct(samples: list[Sample]) -> list[Sample]:
    stems = [sample.stem for sample in samples]
    for sample in samples:
        if stems.count(sample.stem) > 1:
            raise ValueError(f"{sample.tag!r} has two samples, which would share their files; keep one")
    return samples


Samples = Annotated[list[Sample], AfterValidator(_distinct)]


class TagNames(Record):
    """What the tag of a verdict may be a plural or a misspelling of."""

    names: list[str] = []
    corrections: Path | None = None


class MakeSample(Record):
    sample: Sample
    verdicts: list[Path]
    encoding: str
    corrections: Path | None = None
    # Snakemake must not know of these, as it deletes a job's outputs before the job starts.
    check_file: str
    blank_check_file: str
    draws: str


class Topics(Section):
    count: Annotated[int, Field(ge=2)] = 12
    titles: Path | None = None
    ratings: Annotated[list[Path], OneOrMore] = []
    encoding: Encoding = "utf-8"


class TopicRatings(Section):
    root: str = "."
    topics: Path
    text: Path
    images: Path | None = None
    image_folder: Path | None = None
    captions: Path | None = None
    pagerank: Path | None = None
    encoding: Encoding = "utf-8"
    folds: Annotated[int, Field(ge=2)] = 10
    epochs: Count = 10
    runs: Count = 20


class TopicEncoderFiles(Record):
    """The records of those encoders that are needed."""

    text: list[Path]
    image: Path | None = None
    entailment: Path | None = None
    reranker: Path | None = None
