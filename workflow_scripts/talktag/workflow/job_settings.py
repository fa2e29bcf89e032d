"""The settings of those jobs that need more than one section of the configuration."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from talktag.images.refs import ImageSource
from talktag.labels.source import LabelSource
from talktag.model.description import ModelInfo
from talktag.settings.fields import Kind, Precision
from talktag.settings.records import Concrete, Record
from talktag.settings.sections import Catalogue, Split, Tags, TargetVotes, TopicEncoderFiles, TopicRatings, Topics
from talktag.settings.training import LearnerSpec, TrainingFiles


class Params(Record):
    """A rule's one param: all that its result depends on but its inputs."""

    settings: Concrete[Record]
    code: str
    watched: str | None  # a fingerprint of the files that change behind Snakemake's back
    simulated: bool
    precision: Precision | None


class Named(Record):
    name: str


class Seeded(Record):
    seed: int


class Kinds(Record):
    kinds: dict[str, Kind]


class ReadColumns(Record):
    catalogue: Catalogue
    binned: list[str]


class ReadCatalogue(Record):
    # All training follows from this job, and must not be done again for the sake of a kept column.
    catalogue: Annotated[Catalogue, AfterValidator(lambda given: given.model_copy(update={"keep": []}))]
    images: list[Concrete[ImageSource]]
    split_column: str | None
    root: str
    downloads: str


class ReadLabels(Record):
    source: Concrete[LabelSource]
    targets: dict[str, TargetVotes]


class CleanTags(Record):
    tags: Tags
    model: str | None
    split: Split | None  # if `top` is to choose the targets


class LabelSubjects(Record):
    learned: bool


class SplitSubjects(Record):
    split: Split
    tags: Tags


class Fit(Record):
    learner: Concrete[LearnerSpec]
    data: TrainingFiles
    encoder: Path | None


class Fuse(Record):
    info: ModelInfo
    learners: list[list[Path]]  # each one's folds
    encoders: dict[str, Path]  # by input
    data: TrainingFiles


class Sample(Record):
    size: int


class TrainedFiles(Record):
    """One trained model, and what it learned from."""

    description: Path
    weights: Path
    scores: Path
    data: TrainingFiles


class BuildTagger(Kinds, Seeded):
    candidates: list[TrainedFiles]
    networks: list[list[Path]]  # the folds of each fine-tuned learner, if a single network is wanted
    single_network: bool | Literal["auto"]


class Tagging(Kinds):
    model: str


class CheckModel(Tagging):
    text: bool


class Gather(Tagging):
    images: list[Concrete[ImageSource]]


class FindSimilar(Tagging):
    count: int


class Pick(Record):
    subject_ids: list[str]


class Rank(Record):
    candidates: int
    per_list: int


class FindTopics(Seeded):
    count: int


class TopicFeatures(Record):
    ratings: TopicRatings | None
    encoders: TopicEncoderFiles


class LabelTopics(TopicFeatures, Kinds, Seeded):
    topics: Topics


class TopicRuns(Record):
    folds: int
    epochs: int
    seeds: list[int]
