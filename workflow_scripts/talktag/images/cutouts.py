"""A square of sky, resampled from a tile when it is needed."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from talktag.images.likeness import signature
from talktag.images.pixels import scaled
from talktag.images.refs import ImageRef, Problem
from talktag.images.repair import without_artefacts
from talktag.images.sky import tangent_plane
from talktag.images.tiles import Tile, tile_at
from talktag.images.usable import BadImage, require_content, require_size
from talktag.settings.inputs import Background
from talktag.settings.sizes import Plane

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
        # Before resampling, which would smear a hot pixel or a fill value past recognition.
        window = without_artefacts(window) if repair else window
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
        # In the precision that a FITS file is scaled in, so that a cutout and its file give the same tags.
        return scaled(self.plane(repair)[::-1].astype(np.float64), repair=False)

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
