"""The sections that all data sets share. Their defaults are in config.yaml."""

from typing import Annotated

from pydantic import Field

from talktag.settings.fields import Count, OneOrMore, Rate
from talktag.settings.records import Section

AFFECTS_RESULTS = False


class PaperEncoders(Section):
    text: str
    image: str


class TunedEncoders(PaperEncoders):
    fine_tune: Annotated[list[str], OneOrMore, Field(min_length=1)]


class Encoders(Section):
    paper: PaperEncoders
    tuned: TunedEncoders


class PaperTraining(Section):
    epochs: Count
    patience: Count
    batch_size: Count
    learning_rate: Rate
    dropout: Annotated[float, Field(ge=0, lt=1)]
    chains: Count


class TunedTraining(Section):
    folds: Annotated[int, Field(ge=2)]
    epochs: Annotated[int, Field(ge=0)]
    learning_rate: Rate


class Training(Section):
    paper: PaperTraining
    tuned: TunedTraining


class RecipeSettings(Section):
    """What recipes read of the configuration."""

    seed: Annotated[int, Field(ge=0, lt=2**31)]
    spacy_pipeline: str | None
    encoders: Encoders
    training: Training


class TopicEncoders(Section):
    text: Annotated[list[str], OneOrMore, Field(min_length=1)]
    image: str
    entailment: str | None
    reranker: str | None
