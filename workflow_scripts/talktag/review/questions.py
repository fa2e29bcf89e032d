"""What the page may ask."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from talktag.settings.fields import Tag

Mode = Literal["check", "find", "search", "unusual"]


class Task(BaseModel):
    mode: Mode
    tag: Annotated[Tag, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^\P{Cc}*$")]


class Wanted(Task):
    words: Annotated[str, Field(max_length=2000)] = ""
    like: list[str] = []
    unlike: list[str] = []
    shown: list[str] = []  # those that the page has already
    count: Annotated[int, Field(ge=1, le=200)] = 24


class About(Task):
    subject: str


class Verdict(About):
    verdict: Literal["yes", "no", "unsure"]


class Undo(About):
    at: Annotated[str, Field(pattern=r"^\d{4}-[\d:.T-]{18}Z$")]
