"""`talktag tag`: image files, or a catalogue on mosaics, into one table. It needs no configuration."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pandas as pd

from talktag.catalogue.own_columns import OwnColumns, write_columns
from talktag.catalogue.table import catalogue_blocks
from talktag.errors import InputError, sample
from talktag.files.blocks import MANY_ROWS, stream
from talktag.files.columns import Column
from talktag.files.outputs import SIMULATED, Writer, read_json
from talktag.files.tables import column_names, read_table
from talktag.files.topcat import Card, write_fits, write_votable
from talktag.images.folders import MANIFEST, Folders, as_text, id_of
from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageFile, Images
from talktag.images.sizes import Plane
from talktag.images.tiles import tile_at
from talktag.images.usable import BadImage
from talktag.machine.digests import code_digest, fingerprint, text_digest
from talktag.machine.disk import locked
from talktag.machine.progress import progress
from talktag.model.description import read_description
from talktag.model.predictions import probability_columns, wide_form
from talktag.settings.sections import Catalogue
from talktag.tagging.answers import Answers, clear_unused, in_order, tag_shard, tagger_digest
from talktag.tagging.parts import deal
from talktag.tagging.summary import Summary, provenance

if TYPE_CHECKING:
    from talktag.tagging.tagger import Tagger

SUFFIXES = (".fits", ".vot", ".parquet", ".csv")
PROBLEMS_SHOWN = 5

Blocks = Iterator[tuple[pd.DataFrame, Images]]


@dataclass
class LooseFiles:
    image: str
    files: Folders
    plane: Plane = None
    notes: list[str] = field(default_factory=list)  # filled in by `blocks`
    _cutouts: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)  # by folder

    def state(self) -> str:
        """Changes when anything does that `blocks` reads."""
        folders = set[str]()
        state = fingerprint(folders.add(os.path.dirname(path)) or path for path in self.files)  # type: ignore[func-returns-value] # noqa: PTH120
        if not folders:
            raise InputError(f"{sample(self.files.given)}: holds no FITS, PNG, JPEG or TIFF file.")
        return f"{state} {self.plane} " + fingerprint(Path(folder, MANIFEST) for folder in sorted(folders))

    def blocks(self) -> Blocks:
        shared = self.files.shared_ids()
        for paths in self.files.distinct():
            ids = {path: self._id_of(path, shared) for path in paths}
            if paths := [path for path in paths if ids[path]]:
                rows = {"subject_id": [ids[path] for path in paths], "text": "", "file": list(map(as_text, paths))}
                yield pd.DataFrame(rows), {self.image: [ImageFile(path, cube_plane=self.plane) for path in paths]}
        if shared:
            names = sample(map(as_text, sorted(shared)), 3)
            self.notes.append(f"Files that would share an id have their path as their id: {names}.")
        if self.files.passed_over:
            self.notes.append(f"Files left out, as not named like FITS, PNG, JPEG or TIFF: {self.files.passed_over:,}.")

    @cached_property
    def _given(self) -> dict[str, set[str]]:
        by_folder = defaultdict(set)
        for path in copy(self.files):
            by_folder[os.path.dirname(path)].add(id_of(path))  # noqa: PTH120
        return by_folder

    def _id_of(self, path: str, shared: set[str]) -> str:
        """Empty for a cutout of another image of the same sources."""
        if (folder := os.path.dirname(path)) not in self._cutouts:  # noqa: PTH120 (pathlib is slow)
            self._cutouts[folder] = _written_by_cutouts(Path(folder, MANIFEST), self.image, lambda: self._given[folder])
        (suffix, ids), own = self._cutouts[folder], id_of(path)
        if own.lower() in shared:
            return as_text(path)
        # The manifest lists only the last run's files.
        return ids.get(own, unquote(own.removesuffix(suffix)) if suffix and own.endswith(suffix) else as_text(own))


def _written_by_cutouts(manifest: Path, image: str, given: Callable[[], set[str]]) -> tuple[str, dict[str, str]]:
    """What `talktag cutouts` added to the ids to name this image's files, and the id of each file that it listed."""
    columns = [name for name in column_names(manifest, "utf-8") if name.endswith("_file")] if manifest.is_file() else []
    if not columns:
        return "", {}
    table = read_table(manifest, {name: (name,) for name in ("source_id", *columns)})
    named = [name for name in columns if columns[1:] and not given().isdisjoint(map(id_of, table[name]))] or columns
    if (own := named[0] if len(named) == 1 else f"{image}_file") not in named:
        raise InputError(
            f"{manifest}: lists several images, and none is called {image!r}, as the model's is. Give the files of one,"
            f" such as '{manifest.with_name('*_' + named[0].removesuffix('_file'))}.*'."
        )
    sources = table["source_id"].str.replace(r"^'(?=\s*[=+@-])", "", regex=True)
    ids = {
        id_of(file): each * (name == own) for name in columns for file, each in zip(table[name], sources, strict=True)
    }
    return f"_{own.removesuffix('_file')}", ids


@dataclass
class Survey:
    catalogue: Catalogue
    mosaics: Mosaics
    notes: list[str] = field(default_factory=list)

    def state(self) -> str:
        files = fingerprint(chain([self.catalogue.path], self.mosaics.watched(Path())))
        return f"{self.catalogue!r} {self.mosaics.size!r} {self.mosaics.plane} {files}"

    def blocks(self) -> Blocks:
        mosaics, placed = self.mosaics.model_copy(update={"mosaics": self._usable_tiles()}), False
        for rows in catalogue_blocks(self.catalogue, self.mosaics.columns):
            placed |= bool(rows.subjects["ra"].notna().any())
            images = {mosaics.name: mosaics.locate(rows, Path(), Path())}
            yield rows.subjects[["subject_id", "ra", "dec"]].assign(text=""), images
        if not placed:
            raise InputError(f"{self.catalogue.path}: {rows.note}")
        self.notes.append(rows.note)

    def _usable_tiles(self) -> list[str]:
        usable, faults = [], []
        for path in self.mosaics.watched(Path()):
            try:
                tile_at(path, self.mosaics.plane)
                usable.append(path)
            except BadImage as error:
                faults.append(f"{as_text(path)}: {error}")
        if not usable:
            raise InputError(f"--mosaics: none is a usable tile. The first is {faults[0]}.")
        self.notes += [f"Left out, as it is no usable tile: {fault}." for fault in faults]
        return usable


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

    def make(self, survey: LooseFiles | Survey) -> list[str]:
        """Returns what to tell the user."""
        setup = f"{self.image} {self.device} {self.precision}"
        asked = text_digest(json.dumps([survey.state(), tagger_digest(self.model), setup, code_digest(__name__)]))
        if (record := self._record())[:2] == (asked, self._state()):
            return [*record[2], f"Nothing to do: {self.output} is up to date."]
        kinds = {self.image: read_description(self.model).images[self.image]}
        with self._scratch() as scratch:
            columns = None
            if isinstance(survey, Survey) and survey.catalogue.keep:
                write_columns(survey.catalogue, columns := scratch / "columns.parquet")
            with progress("listing the subjects", 0) as advance:
                deal(_counted(survey.blocks(), advance), parts := scratch / "parts.arrow")
            answers = Answers(self.work / "answers", self.model, kinds, setup, self._load)
            tag_shard(answers, parts, tagged := scratch / "tagged.parquet")
            finished = scratch / f"finished{self.output.suffix.lower()}"
            lines = survey.notes + self._write(tagged, OwnColumns.read(columns), finished)
            kept = self._set_aside()
            finished.replace(self.output)
            Writer().json([[asked, self._state()], lines], self.work / f"{self.output.name}.json")
            clear_unused(answers.folder, [tagged])
        reused = [f"Answers kept from an earlier run: {answers.reused:,}."] if answers.reused else []
        return [*reused, *lines, *kept, f"Wrote {self.output}."]

    def _load(self) -> "Tagger":
        from talktag.machine.hardware import choose_hardware
        from talktag.model.folder import load_models
        from talktag.tagging.tagger import Tagger

        return Tagger(load_models(self.model), choose_hardware(self.device, self.precision, self.cores))

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        (scratch := self.work / "scratch").mkdir(parents=True, exist_ok=True)
        with locked(self.work / "lock", 0, f"Another run is writing {self.output.stem}.*. Wait for it, or stop it."):
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch if (self.work / "answers").exists() else self.work, ignore_errors=True)

    def _record(self) -> tuple[str, str, list[str]]:
        """What the last run was asked, the state of the table as it left it, and what it said."""
        with suppress(OSError, ValueError):
            (asked, written), lines = read_json(self.work / f"{self.output.name}.json")
            return asked, written, lines
        return "", "", []

    def require_ours(self) -> None:
        if self.output.exists() and self.output.stat().st_size and not self._record()[0]:
            with suppress(InputError):
                if {"subject_id", "predicted_tags", "familiar"} <= set(column_names(self.output, "utf-8")):
                    return
            raise InputError(f"--output: {self.output} is there already, and is no table of tags. Give another name.")

    def _set_aside(self) -> list[str]:
        """A table that is not as this command left it may hold somebody's work."""
        if not (self.output.exists() and self.output.stat().st_size) or self._record()[1] == self._state():
            return []
        kept = self.output.rename(f"{self.output}.{datetime.now():%Y%m%d-%H%M%S-%f}.bak")
        return [f"The earlier {self.output.name} may have been edited, so it is kept as {kept}."]

    def _state(self) -> str:
        return fingerprint([self.output.resolve()])

    def _write(self, tagged: Path, own: OwnColumns, path: Path) -> list[str]:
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
            return own.beside(
                rows[["subject_id", *sky, *probabilities, "predicted_tags", "familiar", "problem", *files]]
            )

        write.blocks(map(table, in_order([tagged])), source := path.with_name("table.parquet"))
        cards = [*provenance(described), ("USED", ", ".join(sorted(summary.models)), "the model that gave these")]
        _convert(source, path, cards, own.about)
        if unusable:
            unusable.insert(0, "The column `problem` marks each file that could not be used, such as:")
        return [f"{SIMULATED}."] * described.simulated + unusable + summary.lines()


def _counted(blocks: Blocks, advance: Callable[[int], object]) -> Blocks:
    for rows, images in blocks:
        yield rows, images
        advance(len(rows))


def _convert(source: Path, path: Path, cards: Sequence[Card], about: Sequence[Column]) -> None:
    if writer := {".fits": write_fits, ".vot": write_votable}.get(path.suffix):
        writer(source, path, cards, about)
    else:
        Writer().blocks(stream([source]), path, header={key: str(value) for key, value, _ in cards})
