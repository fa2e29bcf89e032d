"""Tagging a share of the parts, and putting the shares together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from talktag.files.blocks import sorted_by, stream
from talktag.files.outputs import Writer
from talktag.files.progress import progress
from talktag.prediction.answers import Answers
from talktag.prediction.parts import count_subjects, parts_of
from talktag.prediction.subjects import TYPES
from talktag.prediction.tagged import as_columns, from_columns, with_out_of_fold

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]


def tag_shard(
    answers: Answers,
    parts: Path | str,
    path: Path | str,
    shard: int = 0,
    shards: int = 1,
    held_out: pd.DataFrame | None = None,
    show: Progress = progress,
) -> None:
    """Writes the parts' rows with their answers."""

    def tag(part: pd.DataFrame) -> pd.DataFrame:
        answer = answers(part)
        if held_out is not None:
            answer = answer.assign(
                **as_columns(with_out_of_fold(from_columns(answer), part["subject_id"].to_numpy(object), held_out))
            )
        advance(len(part))
        return part.drop(columns=["text", "images"]).join(answer)

    with show("tagging", count_subjects(parts, shard, shards)) as advance:
        Writer().blocks(map(tag, parts_of(parts, shard, shards)), path, TYPES)


def in_order(shards: Sequence[Path | str], columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """The shards' rows, in the order in which they were dealt."""
    return sorted_by(stream(shards, columns=columns and [*columns, "row"]), "row", Path(shards[0]).parent, TYPES)
