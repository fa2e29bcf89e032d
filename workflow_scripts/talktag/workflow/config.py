"""The whole configuration. docs/configuration.md explains each key."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import Field, field_validator, model_validator

from talktag.digest.settings import KnownCatalogues
from talktag.errors import InputError, did_you_mean
from talktag.images.sources import ConfiguredSource
from talktag.labels.source import LabelSource, LabelTable
from talktag.labels.votes import Votes
from talktag.machine.installation import HOME
from talktag.settings.fields import Count, Device, FileName, Kind, OneOrMore, Precision, RecipeName
from talktag.settings.records import Section
from talktag.settings.sections import Catalogue, Forum, Predict, Samples, Split, Tags, TopicRatings, Topics
from talktag.settings.training import RecipeSettings, TopicEncoders


class Dataset(Section):
    root: str = "."
    simulated: bool = False
    forum: Forum | None = None
    catalogue: Catalogue | None = None
    labels: LabelTable | None = None
    votes: Votes | None = None
    verdicts: Annotated[list[Path] | None, OneOrMore] = None
    images: list[ConfiguredSource] = []
    tags: Tags = Field(default_factory=Tags)
    split: Split = Field(default_factory=Split)
    model: str | None = None
    predict: Predict = Field(default_factory=Predict)
    samples: Samples = []
    known: KnownCatalogues = []
    topics: Topics = Field(default_factory=Topics)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {image.name: image.kind for image in self.images}

    @property
    def label_sources(self) -> dict[str, LabelSource]:
        return {section.name: section for _, section in self if isinstance(section, LabelSource)}

    @property
    def chooses_targets(self) -> bool:
        """Whether they are the most used tags."""
        return bool((self.forum or self.labels) and not (self.tags.targets or self.model))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.forum or self.images or (self.votes and not (self.model or self.samples))):
            raise ValueError("needs a `forum` or `images`" + ", or `votes` to count" * (not self.votes))
        grouped = [tag for group in self.votes.exclusive for tag in group] if self.votes else []
        voted = [target.name for target in self.tags.targets if target.votes]
        for tag in grouped:
            if tag not in voted:
                raise ValueError(f"votes.exclusive: {tag!r} is no target with `votes`.{did_you_mean(tag, voted)}")
            if grouped.count(tag) > 1:
                raise ValueError(f"votes.exclusive: {tag!r} is listed twice; keep it in one group")
        if not self.votes and any(target.votes for target in self.tags.targets):
            raise ValueError("a target has `votes`, so the data set needs `votes` too, with their `path`")
        if self.known and not self.forum:
            raise ValueError("`known` is for the digest, which needs a `forum`")
        if not self.catalogue and (self.images or self.split.column):
            raise ValueError("`images` and `split.column` need a `catalogue`")
        if not self.catalogue and any(sample.by for sample in self.samples):
            raise ValueError("samples: `by` names a column of the `catalogue`, and there is none")
        if len({image.name.lower() for image in self.images}) < len(self.images):
            raise ValueError("two images have the same name")
        return self


class Reproduce(Section):
    source: str


class Config(RecipeSettings):
    recipes: Annotated[list[RecipeName], OneOrMore, Field(min_length=1)]
    cache: str
    device: Device
    precision: Precision
    shards: Count
    datasets: dict[FileName, Dataset]
    reproduce: Reproduce
    topic_encoders: TopicEncoders
    topic_ratings: TopicRatings | None

    @field_validator("datasets")
    @classmethod
    def _free_names(cls, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
        for name in datasets.keys() & {"encoders", "reproduce", "topic_benchmark"}:
            raise ValueError(f"results/{name} is the workflow's own folder; give the data set another name")
        return datasets


def _merged(default: object, given: object, nullable: bool = True) -> object:
    """A section left empty, or an encoder, keeps its default."""
    if not (isinstance(default, Mapping) and isinstance(given, Mapping)):
        return default if given is None and (isinstance(default, Mapping) or not nullable) else given
    own = {key: _merged(default.get(key), value, nullable and key != "encoders") for key, value in given.items()}
    return {**default, **own}


def parse_config(given: Mapping[str, object]) -> Config:
    return Config.parsed(_merged(yaml.safe_load((HOME / "config.yaml").read_bytes()), given))


def require_distinct_keys(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.suffix != ".json":
            _check(yaml.compose(path.read_bytes()), path)


def _check(node: yaml.Node | None, path: Path) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check(item, path)
    if isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if (name := str(key.value)) in lines:
                raise InputError(f"{path}: {name!r} is given twice, on lines {lines[name]} and {line}. Keep one.")
            lines[name] = line
            _check(value, path)
