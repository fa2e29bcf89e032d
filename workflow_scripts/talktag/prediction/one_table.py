"""Tagging a survey into one table, in this process and with no configuration."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from talktag.files.blocks import MANY_ROWS, stream
from talktag.files.digests import code_digest, fingerprint, text_digest
from talktag.files.errors import InputError
from talktag.files.outputs import SIMULATED, Writer, read_json
from talktag.files.progress import progress
from talktag.models.description import read_description
from talktag.prediction.answers import Answers, clear_unused, tagger_digest
from talktag.prediction.parts import deal
from talktag.prediction.shards import Progress, in_order, tag_shard
from talktag.prediction.summary import Summary, model_images
from talktag.prediction.surveys import Blocks, LooseFiles, Survey
from talktag.prediction.tagged import probability_columns, wide_form
from talktag.prediction.topcat import Card, provenance, write_fits, write_votable

if TYPE_CHECKING:
    from talktag.prediction.tagger import Tagger

SUFFIXES = (".fits", ".vot", ".parquet", ".csv")
PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class OneTable:
    model: Path
    image: str
    output: Path
    device: str = "auto"
    precision: str = "auto"
    cores: int | None = None

    @property
    def work(self) -> Path:
        """Shared by tables that differ only in their format."""
        return self.output.with_name(f".{self.output.stem}.talktag")

    def make(self, survey: LooseFiles | Survey, show: Progress = progress) -> list[str]:
        """Returns what to tell the user."""
        setup = f"{self.image} {self.device} {self.precision}"
        asked = text_digest(json.dumps([survey.state(), tagger_digest(self.model), setup, code_digest(__name__)]))
        record = self.work / f"{self.output.name}.json"
        with suppress(OSError, ValueError):
            state, lines = read_json(record)
            if state == [asked, fingerprint([self.output.resolve()])]:
                return [*lines, f"Nothing to do: {self.output} is up to date."]
        kinds = {self.image: model_images(read_description(self.model))[self.image]}
        with self._scratch() as scratch:
            with show("listing the subjects", 0) as advance:
                deal(_counted(survey.blocks(), advance), parts := scratch / "parts.arrow")
            answers = Answers(self.work / "answers", self.model, kinds, setup, self._load)
            tag_shard(answers, parts, tagged := scratch / "tagged.parquet", show=show)
            lines = survey.notes + self._write(tagged, finished := scratch / f"finished{self.output.suffix.lower()}")
            finished.replace(self.output)
            Writer().json([[asked, fingerprint([self.output.resolve()])], lines], record)
            clear_unused(answers.folder, [tagged])
        reused = [f"Answers kept from an earlier run: {answers.reused:,}."] if answers.reused else []
        return [*reused, *lines, f"Wrote {self.output}."]

    def _load(self) -> "Tagger":
        from talktag.encoders.hardware import choose_hardware
        from talktag.models.folder import load_models
        from talktag.prediction.tagger import Tagger

        return Tagger(load_models(self.model), choose_hardware(self.device, self.precision, self.cores))

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        (scratch := self.work / "scratch").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.work / "lock", fallback_to_soft=False)
        with suppress(OSError):  # a cluster disk without locks
            try:
                lock.acquire(blocking=False)
            except Timeout as error:
                raise InputError(f"Another run is writing {self.output.stem}.*. Wait for it, or stop it.") from error
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch if (self.work / "answers").exists() else self.work, ignore_errors=True)
            lock.release()

    def _write(self, tagged: Path, path: Path) -> list[str]:
        described = read_description(self.model)
        tags, write = list(described.targets), Writer(described.simulated)
        summary, unusable = Summary(tags), list[str]()
        sky = ["ra", "dec"] * any(rows["ra"].notna().any() for rows in stream([tagged], rows=MANY_ROWS, columns=["ra"]))

        def table(rows: pd.DataFrame) -> pd.DataFrame:
            rows, probabilities = wide_form(summary.add(rows), tags), probability_columns(tags)
            rows.loc[(failed := rows["problem"] != ""), probabilities] = np.nan
            if files := ["file"] * ("file" in rows):
                unusable.extend(
                    ("  " + rows["file"] + ": " + rows["problem"])[failed][: PROBLEMS_SHOWN - len(unusable)]
                )
            return rows[["subject_id", *sky, *probabilities, "predicted_tags", "familiar", "problem", *files]]

        write.blocks(map(table, in_order([tagged])), source := path.with_name("table.parquet"))
        cards = [*provenance(described), ("USED", ", ".join(sorted(summary.models)), "the model that gave these")]
        _convert(source, path, cards)
        if unusable:
            unusable.insert(0, "The column `problem` marks each file that could not be used, such as:")
        return [f"{SIMULATED}."] * described.simulated + unusable + summary.lines()


def _counted(blocks: Blocks, advance: Callable[[int], object]) -> Blocks:
    for rows, images in blocks:
        yield rows, images
        advance(len(rows))


def _convert(source: Path, path: Path, cards: Sequence[Card]) -> None:
    if writer := {".fits": write_fits, ".vot": write_votable}.get(path.suffix):
        writer(source, path, cards)
    else:
        Writer().blocks(stream([source]), path, header={key: str(value) for key, value, _ in cards})
