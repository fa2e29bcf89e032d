"""A survey's tiles as a source of images: which tile shows each source best, and its cutout."""

import glob
import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from PIL import Image
from pydantic import Field

from talktag.errors import InputError
from talktag.images.likeness import signature
from talktag.images.refs import ImageRef, ImageSource, Located, Problem, scaled
from talktag.images.repair import mend
from talktag.images.sizes import WIDEST_FIELD, Plane, Size, SizeColumn, degrees, per_degree
from talktag.images.sky import directions, tangent_plane
from talktag.images.tiles import BAND, Tile, tile_at, tiles_in
from talktag.images.usable import BadImage, require_content, require_size
from talktag.settings.fields import OneOrMore
from talktag.settings.inputs import Background

if TYPE_CHECKING:
    from talktag.catalogue.table import CatalogueRows

FEWEST_PIXELS, MOST_PIXELS = 16, 1024  # a side
# In pixels of the tile. Where a flat map of the cutout errs by more, each pixel goes through the WCS.
MOST_ERROR = 0.02
BLANK_CENTRE = "blank at its centre"
# The corners, the middles of the sides and the centre, in half-widths: to the west, to the north, and 1.
_PROBES = np.array([(x, y, 1.0) for y in (-1, 0, 1) for x in (-1, 0, 1)])
_FIT = np.linalg.pinv(_PROBES)


@dataclass(frozen=True)
class Cutout(ImageRef):
    """A tangent projection about an ICRS position, with north up and east left. Its `path` is the tile."""

    ra: float = 0.0
    dec: float = 0.0
    scale: float = 0.0  # degrees a pixel, before it is rounded to fit the field
    extension: int | None = None
    cube_plane: Plane = None

    @property
    def tile(self) -> Tile:
        return tile_at(self.path, self.cube_plane, self.extension)

    @property
    def side(self) -> int:
        return min(max(round(self.field / self.scale), FEWEST_PIXELS), MOST_PIXELS)

    def plane(self, repair: bool = True) -> np.ndarray:
        """In the tile's units, bottom row first; or BadImage."""
        tile, side = self.tile, self.side
        half = math.radians(self.field) / 2
        to_sky = tangent_plane(self.ra, self.dec) * [[half], [half], [1]]
        probed = tile.grid.pixels(_PROBES @ to_sky)
        if not tile.holds(centre := probed[4]):
            raise BadImage("off its tile")
        affine = _FIT @ probed
        flat = np.abs(_PROBES @ affine - probed).max() < MOST_ERROR
        if flat:
            places, step = probed, max(math.hypot(*each) for each in affine[:2].tolist()) * 2 / side
        else:
            places, step = _places(tile, to_sky, side), self.field / side / tile.grid.scale
        # Shrinking needs a blur first, or small sources fall between the samples.
        blur = 0.6 * math.sqrt(step**2 - 1) if step > 1.1 else 0
        corner = np.floor(np.fmin.reduce(places) - 3 * blur).astype(int) - 1
        end = np.ceil(np.fmax.reduce(places) + 3 * blur).astype(int) + 2
        require_size(math.prod((end - corner).tolist()))
        window = tile.window(*corner.tolist(), *end.tolist())
        if repair:  # before resampling, which would smear a hot pixel or a fill value past recognition
            mend(window)
        x, y = (math.floor(each + 0.5) for each in (centre - corner).tolist())
        # Zeros are the sky in a clipped map, but in one that keeps its negative noise they are a fill.
        filled = not window[y, x] and not window[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].any()
        if not math.isfinite(window[y, x]) or (filled and (window < 0).any()):
            raise BadImage(BLANK_CENTRE)

        def resample(values: np.ndarray) -> np.ndarray:
            if flat and not blur:
                return _by_affine(values, affine, corner, side)
            from scipy import ndimage

            values = ndimage.gaussian_filter(values, blur) if blur else values
            if flat:
                return _by_affine(values, affine, corner, side)
            rows_and_columns = np.nan_to_num(places - corner, nan=-9).T[::-1]
            return ndimage.map_coordinates(values, rows_and_columns, order=1, cval=np.nan).reshape(side, side)

        return _around_blanks(resample, window.astype(np.float32))

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        return scaled(self.plane(repair)[::-1], repair=False)

    def usable(self, background: Background = "black", repair: bool = True) -> np.ndarray | Problem:
        try:
            require_content(pixels := self.pixels())
            return pixels if repair else self.pixels(repair=False)
        except BadImage as error:
            return Problem(str(error), self.path)

    def checked(self) -> Self | Problem:
        if isinstance(pixels := self.usable(), Problem):
            return pixels
        digest = hashlib.sha256(pixels.tobytes() + self.pixels(repair=False).tobytes()).hexdigest()
        return replace(self, digest=digest, signature=signature(pixels))

    def position(self) -> tuple[float, float]:
        return self.ra, self.dec

    def shares_unpacking(self) -> bool:
        with suppress(BadImage):
            return self.tile.compressed or self.tile.tile_compressed
        return False


def _places(tile: Tile, to_sky: np.ndarray, side: int) -> np.ndarray:
    """Of each of the cutout's pixels in the tile, or NaN beyond it."""
    axis = (np.arange(side) + 0.5) * 2 / side - 1
    places = tile.grid.pixels(np.dstack(np.meshgrid(axis, axis, [1.0])).reshape(-1, 3) @ to_sky)
    places[~tile.holds(places)] = np.nan
    if np.isnan(places).all():
        raise BadImage("its tile is smaller than one of its pixels")
    return places


def _by_affine(values: np.ndarray, affine: np.ndarray, corner: np.ndarray, side: int) -> np.ndarray:
    """Bilinear. Pillow is several times as quick as SciPy, and counts from a pixel's corner."""
    west, north, centre = affine
    terms = np.array([west * 2 / side, north * 2 / side, centre - west - north - corner + 0.5]).T.ravel().tolist()
    picture = Image.fromarray(values).transform((side, side), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)
    return np.asarray(picture)


def _around_blanks(resample: Callable[[np.ndarray], np.ndarray], window: np.ndarray) -> np.ndarray:
    """Blanks neither spread nor darken the pixels beside them."""
    if (valid := np.isfinite(window)).all():
        return resample(window)
    weight = resample(valid.astype(np.float32))
    level = window[valid].min()  # taken out, so that rounding leaves an even area even
    return resample(np.where(valid, window - level, 0)) / np.where(weight >= 0.5, weight, np.nan) + level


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
