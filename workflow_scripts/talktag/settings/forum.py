"""A data set's `forum`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from talktag.settings.fields import Encoding, OneOrMore
from talktag.settings.records import Section

AFFECTS_RESULTS = False
ALL_BOARDS = ["all"]
# A message that names boards which are not used says this, and so is kept out of every log.
MAY_BE_PRIVATE = "a board may be private"


class CommentColumns(Section):
    subject_id: str | None = None
    body: str | None = None
    created_at: str | None = None
    user: str | None = None
    comment_id: str | None = None
    focus_type: str | None = None
    board: str | None = None


class Forum(Section):
    comments: Annotated[list[Path], OneOrMore, Field(min_length=1)]
    columns: CommentColumns = Field(default_factory=CommentColumns)
    encoding: Encoding = "utf-8"
    date_order: Literal["day_first", "month_first"] | None = None
    boards: Annotated[list[str], OneOrMore, Field(min_length=1)] | None = None
    exclude_boards: Annotated[list[str], OneOrMore] = []
    link: Annotated[str, Field(pattern=r"^https?://.*\{subject_id\}")] | None = None
    tags: Path | None = None

    @property
    def only_excludes(self) -> bool:
        return bool(self.exclude_boards) and not self.boards
