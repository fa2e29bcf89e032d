"""A data set's `votes`, and how a target is read from them."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from talktag.settings.fields import AsTyped, Encoding, OneOrMore
from talktag.settings.records import Section

AFFECTS_RESULTS = False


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
