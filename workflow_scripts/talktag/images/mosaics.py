"""A survey's tiles as a source of images: which tile shows each source best."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from talktag.files.errors import InputError
from talktag.images.cutouts import Cutout
from talktag.images.refs import ImageSource, Located, Problem
from talktag.images.sky import directions
from talktag.images.tiles import BAND, Tile, tiles_in
from talktag.images.usable import BadImage
from talktag.settings.fields import OneOrMore
from talktag.settings.sizes import WIDEST_FIELD, Size, SizeColumn, degrees, per_degree

if TYPE_CHECKING:
    from talktag.catalogue.table import CatalogueRows

NO_POSITION = Problem("no position in the catalogue")
NO_SIZE = Problem("no usable size in the catalogue")
OFF_EVERY_TILE = Problem("off every tile")
NOT_COVERED = (NO_POSITION, NO_SIZE, OFF_EVERY_TILE)
# Tiles that overlap are compared at this many places a side. It is odd, so that one is the source's.
SAMPLES = 15


class Mosaics(ImageSource):
    mosaics: Annotated[list[str], OneOrMore, Field(min_length=1)]
    size: Size

    @property
    def columns(self) -> list[str]:
        return [self.size.column] if isinstance(self.size, SizeColumn) else []

    def watched(self, root: Path) -> list[str]:
        paths: set[str] = set()
        for pattern in self.mosaics:
            literal = (root / pattern).is_file()  # a name may hold brackets
            names = [pattern] if literal else glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
            if not (found := {str(path) for name in names if not (path := root / name).is_dir()}):
                raise InputError(f"mosaics: no file matches {root / pattern}. Give a pattern such as tiles/*.fits.")
            paths |= found
        return sorted(paths)

    def locate(self, catalogue: "CatalogueRows", root: Path, downloads: Path) -> list[Located]:
        ra, dec = (catalogue.subjects[name].to_numpy(float, na_value=np.nan) for name in ("ra", "dec"))
        fields = self._fields(catalogue)
        placed = np.isfinite(ra + dec)
        rows = np.flatnonzero(placed & np.isfinite(fields))
        tiles = [tile for path in self.watched(root) for tile in self._tiles(path)]
        chosen = np.full(len(ra), -1)
        chosen[rows] = _best_tiles(tiles, directions(ra[rows], dec[rows]), fields[rows])
        scale = min(tile.grid.scale for tile in tiles)
        found: list[Located] = [
            Cutout(tiles[tile].path, "", "", "", field, own_ra, own_dec, scale, tiles[tile].extension, self.plane)
            if tile >= 0
            else OFF_EVERY_TILE
            for tile, field, own_ra, own_dec in zip(*(each.tolist() for each in (chosen, fields, ra, dec)), strict=True)
        ]
        for row in np.flatnonzero(~placed | np.isnan(fields)):
            found[row] = NO_SIZE if placed[row] else NO_POSITION
        return found

    def _fields(self, catalogue: "CatalogueRows") -> np.ndarray:
        """In degrees, or NaN."""
        import pandas as pd

        if not isinstance(size := self.size, SizeColumn):
            return np.full(len(catalogue.subjects), degrees(size))
        # A comma is a decimal one, unless it could mark thousands.
        cells = catalogue.cells[size.column]
        cells = cells.where(cells.str.fullmatch(r"[1-9]\d{0,2},\d{3}"), cells.str.replace(",", "."))
        fields = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        # An upper limit or a unit in the cell must not pass for an empty one.
        unread = np.isnan(fields) & cells.str.contains(r"\d").to_numpy(bool)
        fields = np.fmax(fields * size.times / per_degree(size.unit), degrees(size.min) if size.min else 0)
        return np.where((fields > 0) & (fields <= WIDEST_FIELD) & ~unread, fields, np.nan)

    def _tiles(self, path: str) -> list[Tile]:
        try:
            return list(tiles_in(path, self.plane).values())
        except BadImage as error:
            advice = "Mend that, or leave it out of `mosaics`"
            raise InputError(f"{path}: is no usable tile ({error}). {advice}.") from error


def _best_tiles(tiles: list[Tile], sources: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """For each source, its tile's place in `tiles`, or -1."""
    from scipy.spatial import KDTree

    tree = KDTree(sources, balanced_tree=False)
    centres, radii = map(np.array, zip(*(tile.circle for tile in tiles), strict=True))
    held, rivals = [], np.zeros(len(sources), int)
    for number in np.flatnonzero(tree.query_ball_point(centres, radii, return_length=True)):
        tile, rows = tiles[number], np.array(tree.query_ball_point(centres[number], radii[number]))
        pixels = tile.grid.pixels(sources[rows])
        if (inside := tile.holds(pixels)).any():
            rows, pixels = rows[inside], pixels[inside]
            # Some projections give a pixel to a position on the far side of the sky.
            error = np.linalg.norm(tile.grid.directions(pixels) - sources[rows], axis=1)
            real = error < np.radians(tile.grid.scale)
            held.append((number, rows[real], pixels[real]))
            rivals[rows[real]] += 1
    chosen, best = np.full(len(sources), -1), np.full(len(sources), -np.inf)
    for number, rows, pixels in held:
        # Of tiles that are as complete, the one whose centre is nearest usually has the least noise.
        merit = -np.linalg.norm(sources[rows] - centres[number], axis=1) / 4
        if (shared := rivals[rows] > 1).any():
            merit[shared] += _coverage(tiles[number], pixels[shared], fields[rows[shared]])
        better = merit > best[rows]
        chosen[rows[better]], best[rows[better]] = number, merit[better]
    return chosen


def _coverage(tile: Tile, centres: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """A count of the valid pixels about each source, in which the centre outweighs the rest."""
    counts = np.zeros(len(centres))
    order = np.argsort(centres[:, 1])
    # A few rows at a time, so that little of the tile is in memory.
    for part in np.split(order, np.flatnonzero(np.diff(centres[order, 1] // (8 * BAND))) + 1):
        offsets = np.linspace(-0.5, 0.5, SAMPLES) * fields[part, None] / tile.grid.scale
        x, y = (np.floor(centres[part, axis, None] + offsets + 0.5).astype(int) for axis in (0, 1))
        x, y = x[:, None, :], y[:, :, None]
        inside = ((x >= 0) & (x < tile.width)) & ((y >= 0) & (y < tile.height))
        x, y = x.clip(0, tile.width - 1), y.clip(0, tile.height - 1)
        try:
            values, beside = tile.at(x, y), tile.at(np.abs(x - 1), y)
        except BadImage:  # another tile may serve; if none does, the cutout tells what is wrong
            return counts
        valid = inside & np.isfinite(values)
        # Zeros and fill values are even, as the sky never is.
        worth = valid.astype(np.int8) + (valid & (values != beside))
        counts[part] = worth.sum(axis=(1, 2)) + 2.0 * SAMPLES**2 * valid[:, SAMPLES // 2, SAMPLES // 2]
    return counts
