"""Mending a map of the sky: fill values, hot pixels and trimmed edges."""

import math

import numpy as np

from talktag.files import limits

# For features 1 and 2 pixels wide: a telescope spreads more than this share of a peak into the pixels on either side.
LEAST_SPREAD = {1: 0.05, 2: 0.01}
# A spike is mended only if it would set the scale: if it is this many times as high as anything real.
SPIKE_HEIGHT = 1.5
FEWEST_FILLED = 9


def without_artefacts(plane: np.ndarray) -> np.ndarray:
    """Fill values become NaN, and hot and dead pixels take a neighbour's value."""
    plane = np.where(np.isfinite(plane), plane, np.nan).astype(np.float64)
    while (fill := _fill_value(plane)) is not None:
        plane[plane == fill] = np.nan
    if (values := plane[~np.isnan(plane)]).size:
        level = np.median(values)
        for sign in (1, -1):
            spikes, beside = _spikes(sign * (plane - level))
            plane[spikes] = level + sign * beside[spikes]
    return plane


def _fill_value(plane: np.ndarray) -> float | None:
    """A repeated extreme, with a gulf between it and the data."""
    low, high = np.fmin.reduce(plane, axis=None), np.fmax.reduce(plane, axis=None)
    between = plane[(plane > low) & (plane < high)]
    if not between.size:
        return None
    floor, ceiling = between.min(), between.max()
    if high >= 999 and (plane == high).sum() >= FEWEST_FILLED:
        row, column = np.argwhere(plane == ceiling)[0]
        # The wings of a saturated core can be steep, but they hold the next brightest pixel.
        winged = high in plane[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        if high - ceiling > (100 if winged else 1) * (ceiling - low):
            return float(high)
    lowest = (plane == low).sum()
    clipped = low == 0 and lowest > between.size
    if lowest < FEWEST_FILLED or clipped or floor == ceiling:
        return None
    return float(low) if floor - low > 3 * (np.median(between[between > floor]) - floor) else None


def _spikes(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are too sharp and too high to be sky, and the values beside them."""
    padded = np.pad(excess, 2, constant_values=np.nan)
    beside = np.full_like(excess, np.nan)
    for lines, found in ((padded[:, 2:-2], beside), (padded[2:-2].T, beside.T)):
        step = [lines[start : start + len(found)] for start in range(5)]
        for before, after in ((1, 3), (0, 3), (1, 4)):
            sides = np.fmax(step[before], step[after])
            np.copyto(found, sides, where=sides < LEAST_SPREAD[after - before - 1] * step[2])
    real_peak = np.fmax.reduce(excess, axis=None, where=np.isnan(beside), initial=0)
    return (excess > SPIKE_HEIGHT * real_peak) & (real_peak > 0), beside


def squared(pixels: np.ndarray, reference: tuple[float, float] | None = None) -> np.ndarray:
    """Padded with NaN: about the reference pixel if that marks the source of a trimmed cutout, or else evenly."""
    side = square_side(pixels.shape[1:], reference)
    if pixels.shape[1:] == (side, side):
        return pixels
    centre = np.array(source_place(pixels.shape[1:], reference))
    # A long thin strip would make a square of any size.
    step = math.ceil(side / math.isqrt(limits.IMAGE_PIXELS))
    pixels, side = pixels[:, ::step, ::step], math.ceil(side / step)
    spare = side - np.array(pixels.shape[1:])
    before = np.clip(side / 2 - centre / step, 0, spare).astype(int)
    return np.pad(pixels, [(0, 0), *zip(before, spare - before, strict=True)], constant_values=np.nan)


def source_place(shape: tuple[int, ...], reference: tuple[float, float] | None) -> tuple[float, float]:
    """How far down and across the subject lies."""
    middle = (shape[0] / 2, shape[1] / 2)
    marked = reference and reference != middle and _marks_source(np.array(reference), np.array(shape))
    return reference if reference and marked else middle


def square_side(shape: tuple[int, ...], reference: tuple[float, float] | None) -> int:
    down, across = source_place(shape, reference)
    return math.ceil(2 * max(down, shape[0] - down, across, shape[1] - across))


def _marks_source(reference: np.ndarray, shape: np.ndarray) -> bool:
    """Other reference pixels are a corner, or the centre of the tile that the cutout came from."""
    near = np.minimum(reference, shape - reference)
    reach = shape - near
    if near.min() < 0 or near.max() <= 1:
        return False
    # A square one was trimmed only if it lost as much from two adjacent sides.
    return bool(shape[0] != shape[1] or (np.ptp(reach) <= 2 and 2 * reach.min() > 1.1 * shape[0]))
