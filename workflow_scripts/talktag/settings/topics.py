"""A data set's `topics`, and the paper's `topic_ratings`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from talktag.settings.fields import Count, Encoding, OneOrMore
from talktag.settings.records import Record, Section

AFFECTS_RESULTS = False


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
