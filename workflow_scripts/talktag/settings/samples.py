"""A data set's `samples`, and the settings of the job that makes one."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from talktag.settings.fields import Count, Share, Tag
from talktag.settings.records import Record, Section


class Sample(Section):
    tag: Tag
    purity: Share | None = None
    completeness: Share | None = None
    check: Count = 150
    seed: int = 0

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if (self.purity is None) == (self.completeness is None):
            raise ValueError("give either `purity` or `completeness`, such as purity: 0.9")
        return self

    @property
    def goal(self) -> Literal["purity", "completeness"]:
        return "purity" if self.purity else "completeness"

    @property
    def level(self) -> float:
        return getattr(self, self.goal)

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
