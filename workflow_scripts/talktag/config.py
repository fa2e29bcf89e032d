"""The configuration's schema. docs/configuration.md explains each key."""

import codecs
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from talktag.errors import InputError, did_you_mean

# Target names share tables with these columns.
RESERVED_NAMES = ("step", "subjects", "simulated", "recipe", "model")


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or utf-16") from error


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} becomes a file name, so use only letters, digits, _, . and -")
    return name


def _tag(name: str) -> str:
    if not any(map(str.isalnum, name)):
        raise ValueError(f"the tag {name!r} has no letters or digits")
    return name


def _template(template: str) -> str:
    if not re.search(r"\{[^{}]+\}", template):
        raise ValueError(f"{template!r} is the same for every subject; name a column, as in images/{{id}}.png")
    return template


Encoding = Annotated[str, AfterValidator(_codec)]
FileName = Annotated[str, AfterValidator(_file_name)]
Tag = Annotated[str, AfterValidator(_tag)]
Template = Annotated[str, AfterValidator(_template)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
# YAML turns unquoted ids and dates into numbers and date objects.
AsTyped = BeforeValidator(lambda value: value if value is None or isinstance(value, bool) else str(value))
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Kind = Literal["radio", "sky", "picture"]
RecipeName = Literal["paper", "tuned"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_by_name=True, serialize_by_alias=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                hint = did_you_mean(str(key), known) or f" The keys here are {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
        return {} if given is None else given


class CommentColumns(Section):
    subject_id: str | None = None
    body: str | None = None
    created_at: str | None = None
    user: str | None = None
    comment_id: str | None = None
    focus_type: str | None = None
    board: str | None = None


class Forum(Section):
    comments: Annotated[list[str], OneOrMore, Field(min_length=1)]
    columns: CommentColumns = Field(default_factory=CommentColumns)
    encoding: Encoding = "utf-8"
    date_order: Literal["day_first", "month_first"] | None = None
    exclude_boards: Annotated[list[str], OneOrMore] = []
    link: Annotated[str, Field(pattern=r"^https?://.*\{subject_id\}")] | None = None
    tags: str | None = None


class Catalogue(Section):
    path: str
    id: str
    ra: str | None = None
    dec: str | None = None
    coordinates: bool = True
    encoding: Encoding = "utf-8"


class Labels(Section):
    path: str
    id: str
    column: str
    encoding: Encoding = "utf-8"


class Image(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w-]*$")]
    kind: Kind
    path: Template | None = None
    url: Template | None = None

    @property
    def template(self) -> str:
        return self.path or self.url or ""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path` or `url`")
        if self.name == "text":
            raise ValueError("the name `text` belongs to the comments; choose another")
        return self


class Target(Section):
    name: Tag
    sources: Annotated[list[Tag], OneOrMore] = Field(default=[], alias="from")

    @property
    def spellings(self) -> list[str]:
        return [self.name, *self.sources]


class Tags(Section):
    corrections: str | None = None
    encoding: Encoding = "utf-8"
    top: Annotated[int, Field(ge=2)] = 11
    targets: list[Target] = []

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
    candidates: Count = 5000
    per_list: Count = 200
    like: Annotated[list[Annotated[str, AsTyped]], OneOrMore] = []


class Topics(Section):
    count: Annotated[int, Field(ge=2)] = 12
    titles: str | None = None
    ratings: Annotated[list[str], OneOrMore] = []
    encoding: Encoding = "utf-8"


class Dataset(Section):
    root: str = "."
    simulated: bool = False
    forum: Forum | None = None
    catalogue: Catalogue | None = None
    labels: Labels | None = None
    images: list[Image] = []
    tags: Tags = Field(default_factory=Tags)
    split: Split = Field(default_factory=Split)
    model: str | None = None
    predict: Predict = Field(default_factory=Predict)
    topics: Topics = Field(default_factory=Topics)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.forum or self.images):
            raise ValueError("needs a `forum` or `images`")
        if not (self.forum or self.labels or self.model):
            raise ValueError("needs a `forum` or `labels` to learn from, or a trained `model`")
        if len(self.tags.targets) == 1 and not self.model:
            raise ValueError("a single target leaves no negatives, as only tagged subjects are used; add another")
        if not self.catalogue and (self.images or self.split.column):
            raise ValueError("`images` and `split.column` need a `catalogue`")
        if len({image.name.lower() for image in self.images}) < len(self.images):
            raise ValueError("two images have the same name")
        return self


class Encoders(Section):
    text: str | None = None
    image: str | None = None
    fine_tune: str | None = None


class PaperTraining(Section):
    epochs: Count = 100
    patience: Count = 10
    batch_size: Count = 64
    learning_rate: Rate = 0.001
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    chains: Count = 10


class TunedTraining(Section):
    folds: Annotated[int, Field(ge=2)] = 4
    epochs: Annotated[int, Field(ge=0)] = 20
    learning_rate: Rate = 0.002


class Training(Section):
    paper: PaperTraining = Field(default_factory=PaperTraining)
    tuned: TunedTraining = Field(default_factory=TunedTraining)


class Reproduce(Section):
    source: str = "doi:10.5281/zenodo.7988868"


class TopicRatings(Section):
    root: str = "."
    topics: str
    text: str
    images: str | None = None
    image_folder: str | None = None
    captions: str | None = None
    pagerank: str | None = None
    encoding: Encoding = "utf-8"
    folds: Annotated[int, Field(ge=2)] = 10
    epochs: Count = 10
    runs: Count = 20


class TopicEncoders(Section):
    text: Annotated[list[str], OneOrMore, Field(min_length=1)] = [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
    ]
    image: str = "timm/vgg16.tv_in1k"
    entailment: str | None = "facebook/bart-large-mnli"
    reranker: str | None = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Config(Section):
    recipes: Annotated[list[RecipeName], OneOrMore, Field(min_length=1)] = list(get_args(RecipeName))
    cache: str = "cache"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    shards: Count = 1
    spacy_pipeline: str | None = None
    encoders: dict[RecipeName, Encoders] = {}
    training: Training = Field(default_factory=Training)
    datasets: dict[FileName, Dataset] = {}
    reproduce: Reproduce = Field(default_factory=Reproduce)
    topic_encoders: TopicEncoders = Field(default_factory=TopicEncoders)
    topic_ratings: TopicRatings | None = None

    @field_validator("encoders")
    @classmethod
    def _only_tuned_fine_tunes(cls, encoders: dict[RecipeName, Encoders]) -> dict[RecipeName, Encoders]:
        if "paper" in encoders and encoders["paper"].fine_tune:
            raise ValueError("the paper recipe fine-tunes nothing; put `fine_tune` under `tuned`")
        return encoders

    @field_validator("datasets")
    @classmethod
    def _free_names(cls, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
        for name in datasets.keys() & {"encoders", "reproduce", "topic_benchmark"}:
            raise ValueError(f"results/{name} is the workflow's own folder; give the data set another name")
        return datasets


def parse_config(given: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type":
            message = f"YAML read this as {first['input']!r:.60}, not as text; put it in quotes"
        elif first["type"] not in ("value_error", "missing"):
            message += f", not {first['input']!r:.60}"
        raise InputError(f"{'.'.join(map(str, first['loc'])) or 'configuration'}: {message}") from None
