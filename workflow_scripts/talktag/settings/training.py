"""How models are trained: the sections that all data sets share, and the settings of each kind of learner."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from talktag.settings.fields import Count, Kind, OneOrMore, Rate
from talktag.settings.inputs import Checkpoint, Preprocessing
from talktag.settings.records import Record, Section


class FrozenEncoders(Section):
    text: str = "google-bert/bert-base-uncased"
    image: str = "google/vit-base-patch16-224"


class TunedEncoders(FrozenEncoders):
    text: str = "sentence-transformers/all-MiniLM-L12-v2"
    image: str = "timm/resnet18.a1_in1k"
    fine_tune: Annotated[list[str], OneOrMore, Field(min_length=1)] = ["auto"]


class Encoders(Section):
    paper: FrozenEncoders = FrozenEncoders()
    tuned: TunedEncoders = TunedEncoders()


class PerceptronTraining(Section):
    epochs: Count = 100
    patience: Count = 10
    batch_size: Count = 64
    learning_rate: Rate = 0.001
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5


class PaperTraining(PerceptronTraining):
    chains: Count = 10


class TunedTraining(Section):
    folds: Annotated[int, Field(ge=2)] = 4
    epochs: Annotated[int, Field(ge=0)] | None = None  # by the number of examples
    batch_size: Count = 16
    learning_rate: Rate = 0.002


class Training(Section):
    paper: PaperTraining = PaperTraining()
    tuned: TunedTraining = TunedTraining()


class RecipeSettings(Section):
    """What recipes read of the configuration."""

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    spacy_pipeline: str | None = None
    encoders: Encoders = Encoders()
    training: Training = Training()


class TopicEncoders(Section):
    text: Annotated[list[str], OneOrMore, Field(min_length=1)]
    image: str
    entailment: str | None
    reranker: str | None


class LearnerSpec(Record):
    """A learner's settings. Fitting may fill in further ones, and a saved model keeps them all, under its `kind`."""

    kind: ClassVar[str]
    reads: ClassVar[Literal["vectors", "texts", "pixels"]]

    inputs: list[str]  # `text`, or the names of images

    def with_settings(self, **found: object) -> Self:
        return self.model_copy(update=found)


class Perceptron(LearnerSpec, PerceptronTraining):
    kind, reads = "network", "vectors"

    hidden: int
    seed: int
    widths: list[int] = []
    tags: int = 0


class Chains(LearnerSpec):
    kind, reads = "chains", "vectors"

    chains: int
    seed: int


class Linear(LearnerSpec):
    kind, reads = "linear", "vectors"

    folds: int
    seed: int
    widths: list[int] = []
    penalty: float | None = None


class Words(LearnerSpec):
    kind, reads = "words", "texts"

    folds: int
    seed: int
    penalty: float | None = None


class Keywords(LearnerSpec):
    kind, reads = "keywords", "texts"

    spellings: list[list[str]] = []


class FineTuned(LearnerSpec, TunedTraining):
    kind, reads = "fine_tuned", "pixels"

    kinds: dict[str, Kind]
    seed: int
    encoder: str = Field("", exclude=True)  # what to fetch as its `checkpoint`
    checkpoint: Checkpoint | None = None
    # The encoder whole; the first three stages of a ResNet-18; or an eighth of those.
    trunk: Literal["whole", "resnet", "slim"] = "whole"
    preprocessing: dict[str, Preprocessing] = {}  # by image, once it is framed
    channels: Literal[1, 3] = 3  # of each image
    first_turn: int = 0  # how the first fold sees an image of the sky; the others follow on
    tags: int = 0
    exact_input: bool = False  # whether the first layer keeps to float32, as it does from format 3 on

    @property
    def turns(self) -> bool:
        """Whether its images mean the same when turned or mirrored."""
        return "picture" not in self.kinds.values()

    @property
    def size(self) -> int:
        size = self.preprocessing[self.inputs[0]].size
        assert size, "it is not framed yet"
        return size


class Student(FineTuned):
    kind = "distilled"

    folds: int = 1


SPECS = {each.kind: each for each in (Perceptron, Chains, Linear, Words, Keywords, FineTuned, Student)}


class TrainingFiles(Record):
    """Where the workflow keeps the subjects that a job learns from."""

    dataset: Path
    targets: Path
    alternatives: Path | None = None
    texts: Path | None = None
    vectors: dict[str, Path] = {}  # by input
    manifests: list[Path] = []
    frames: Path | None = None  # the images, ready for fine-tuning
    text_only: Path | None = None  # further examples, for a learner that needs no image
