"""The files that belong together in a job's settings."""

from pathlib import Path

from talktag.settings.records import Record

AFFECTS_RESULTS = False


class TrainingFiles(Record):
    dataset: Path
    targets: Path
    texts: Path | None = None
    vectors: dict[str, Path] = {}  # by input
    manifests: list[Path] = []
    frames: Path | None = None  # the images, ready for fine-tuning
    text_only: Path | None = None  # further examples, for a learner that needs no image


class TrainedFiles(Record):
    """One trained model, and what it learned from."""

    description: Path
    weights: Path
    scores: Path
    data: TrainingFiles


class TopicEncoderFiles(Record):
    """The records of those encoders that are needed."""

    text: list[Path]
    image: Path | None = None
    entailment: Path | None = None
    reranker: Path | None = None
