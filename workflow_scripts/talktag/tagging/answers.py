"""A tagger behind a store: each part is tagged once, for as long as all that decides its answer stays the same."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from talktag.errors import InputError
from talktag.files.blocks import MANY_ROWS, sorted_by, stream
from talktag.files.outputs import Writer
from talktag.images.lists import as_json, from_json, problems
from talktag.images.refs import ImageRef, Images
from talktag.learners.kinds import MODULES
from talktag.machine.digests import code_digest, file_digest, fingerprint, text_digest
from talktag.machine.disk import atomic
from talktag.machine.progress import progress
from talktag.model.description import model_files
from talktag.model.predictions import Predictions
from talktag.settings.fields import Kind
from talktag.tagging.listing import TYPES
from talktag.tagging.parts import count_subjects, images_in, parts_of

if TYPE_CHECKING:
    from talktag.tagging.tagger import Tagger


def tagger_digest(model: Path) -> str:
    """Of a model, and of the code that tags with it."""
    for path in map(Path, model_files(model)):
        if not path.is_file():
            raise InputError(f"{path}: is missing. Copy the model's whole folder again.")
    files = [file_digest(Path(path)) for path in model_files(model)]
    return text_digest(f"{files} {code_digest(__name__, 'talktag.tagging.tagger', *MODULES.values())}")


class Answers:
    """`setup` names the precision, and whatever else `load` depends on. It is called only if a part is new."""

    def __init__(
        self, folder: Path, model: Path, kinds: Mapping[str, Kind], setup: str, load: Callable[[], "Tagger"]
    ) -> None:
        self.folder, self.kinds, self._tagger = folder, kinds, cache(load)
        self._shared = [tagger_digest(model), sorted(kinds.items()), setup]
        self.reused = 0

    def __call__(self, part: pd.DataFrame) -> pd.DataFrame:
        """A row per subject, which names its file under `answer`. A part with no `ra` gets its images' positions."""
        images = images_in(part)
        files = dict.fromkeys(ref.path for own in images.values() for ref in own if isinstance(ref, ImageRef))
        asked = [part[name].tolist() for name in ("subject_id", "text", "images")]
        name = f"{text_digest(json.dumps([self._shared, asked, fingerprint(files), 'ra' in part]))[:32]}.parquet"
        with suppress(OSError, pa.ArrowException):  # absent or damaged
            answer = pd.read_parquet(self.folder / name, page_checksum_verification=True)
            self.reused += len(answer)
            return answer.assign(answer=name)
        answer = self._tag(part, images)
        with atomic(self.folder / name) as file:
            answer.to_parquet(file, index=False, write_page_checksum=True)
        return answer.assign(answer=name)

    def _tag(self, part: pd.DataFrame, images: Images) -> pd.DataFrame:
        tagger = self._tagger()
        found, unusable = tagger.tag(tagger.subjects(part, images, self.kinds))
        judged = any(model.familiarity for model in tagger.trained.models)
        answer = found.table().assign(judged=judged, problems=[as_json(own) if own else "" for own in unusable])
        if "ra" not in part:
            (own,) = images.values()
            answer[["ra", "dec"]] = [(isinstance(each, ImageRef) and each.position()) or (np.nan,) * 2 for each in own]
        return answer


def tag_shard(
    answers: Answers,
    parts: Path | str,
    path: Path | str,
    shard: int = 0,
    shards: int = 1,
    held_out: Predictions | None = None,
) -> None:
    """Writes the parts' rows with their answers.

    A model knows its training subjects by heart, down to the tags that they lack, so those get their `held_out` ones.
    """

    def tag(part: pd.DataFrame) -> pd.DataFrame:
        answer = answers(part)
        if held_out is not None:
            answer = answer.assign(
                **Predictions.from_table(answer).updated(held_out.take(held_out.out_of_fold)).table()
            )
        advance(len(part))
        return part.drop(columns=["subject_id", "text", "images"]).join(answer)

    with progress("tagging", count_subjects(parts, shard, shards)) as advance:
        Writer().blocks(map(tag, parts_of(parts, shard, shards)), path, TYPES)


def in_order(shards: Sequence[Path | str], columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """The shards' rows, in the order in which they were dealt."""
    return sorted_by(stream(shards, columns=columns and [*columns, "row"]), "row", Path(shards[0]).parent, TYPES)


def problems_in(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each image that could not be used."""
    rows = rows[rows["problems"] != ""]
    return problems(zip(rows["subject_id"].tolist(), map(from_json, rows["problems"].tolist()), strict=True))


def clear_unused(folder: Path, shards: Iterable[Path | str]) -> None:
    """Only once every shard has finished."""
    used = {name for rows in stream(shards, rows=MANY_ROWS, columns=["answer"]) for name in rows["answer"].unique()}
    for path in folder.glob("*"):
        if path.name not in used:
            path.unlink(missing_ok=True)
