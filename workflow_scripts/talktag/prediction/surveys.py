"""What `talktag tag` is given to tag: image files, or a catalogue on mosaics."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import pandas as pd

from talktag.catalogue.table import catalogue_blocks
from talktag.files.digests import fingerprint
from talktag.files.errors import InputError, sample
from talktag.images.folders import Folders, as_text, id_of
from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageFile, Images
from talktag.images.tiles import tile_at
from talktag.images.usable import BadImage
from talktag.settings.catalogue import Catalogue

Blocks = Iterator[tuple[pd.DataFrame, Images]]


@dataclass
class LooseFiles:
    image: str
    files: Folders
    notes: list[str] = field(default_factory=list)  # filled in by `blocks`

    def state(self) -> str:
        """Changes when anything does that `blocks` reads."""
        state = fingerprint(self.files)
        if state == fingerprint([]):
            raise InputError(f"{sample(self.files.given)}: holds no FITS, PNG, JPEG or TIFF file.")
        return state

    def blocks(self) -> Blocks:
        shared = self.files.shared_ids()
        for paths in self.files.distinct():
            ids = [as_text(path if (own := id_of(path)).lower() in shared else own) for path in paths]
            rows = pd.DataFrame({"subject_id": ids, "text": "", "file": list(map(as_text, paths))})
            yield rows, {self.image: list(map(ImageFile, paths))}
        if shared:
            names = sample(map(as_text, sorted(shared)), 3)
            self.notes.append(f"Files that would share an id have their path as their id: {names}.")
        if self.files.passed_over:
            self.notes.append(f"Files left out, as not named like FITS, PNG, JPEG or TIFF: {self.files.passed_over:,}.")


@dataclass
class Survey:
    catalogue: Catalogue
    mosaics: Mosaics
    notes: list[str] = field(default_factory=list)

    def state(self) -> str:
        files = fingerprint(chain([self.catalogue.path], self.mosaics.watched(Path())))
        return f"{self.catalogue!r} {self.mosaics.size!r} {files}"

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
                tile_at(path)
                usable.append(path)
            except BadImage as error:
                faults.append(f"{as_text(path)}: {error}")
        if not usable:
            raise InputError(f"--mosaics: none is a usable tile. The first is {faults[0]}.")
        self.notes += [f"Left out, as it is no usable tile: {fault}." for fault in faults]
        return usable
