"""Measuring and mending a map of the sky: its noise, fill values, hot pixels, edges and field of view."""

import math

import numpy as np

from talktag.images.sizes import in_words
from talktag.images.usable import BadImage, require_size
from talktag.settings import limits

# For features 1 and 2 pixels wide: a telescope spreads more than this share of a peak into the pixels on either side.
LEAST_SPREAD = {1: 0.05, 2: 0.01}
# A spike is mended only if it would set the scale: if it is this many times as high as anything real.
SPIKE_HEIGHT = 1.5
FEWEST_FILLED = 9
SAMPLED_SIDE = 64  # of the pixels that a level is measured on
# Of five pixels in a line, the pairs that flank a feature which covers the middle one.
_FLANKS = ((1, 3), (0, 3), (1, 4))


def extremes(plane: np.ndarray) -> tuple[float, float]:
    """The lowest and highest values, once infinite ones have become NaN in place."""
    low, high = float(np.fmin.reduce(plane, axis=None)), float(np.fmax.reduce(plane, axis=None))
    if math.isinf(low) or math.isinf(high):
        plane[np.isinf(plane)] = np.nan
        return extremes(plane)
    return low, high


def mend(plane: np.ndarray) -> tuple[float, float]:
    """In place: fill values become NaN, and hot and dead pixels take a neighbour's value. Returns its `extremes`."""
    while (fill := _fill_value(plane, *(ends := extremes(plane)))) is not None:
        plane[plane == fill] = np.nan
    if (values := plane[~blank] if (blank := np.isnan(plane)).any() else plane.ravel()).size:
        level = _middle(np.sort(values[:: math.ceil(len(values) / SAMPLED_SIDE**2)]))
        for sign in (1, -1):
            if not _peaks_smoothly(plane, level, sign, ends[sign > 0]):
                spikes, beside = _spikes(sign * (plane - level))
                plane[spikes] = level + sign * beside[spikes]
                ends = extremes(plane)
    return ends


def _middle(ordered: np.ndarray) -> float:
    """Sorting is several times as quick as `np.median`."""
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _fill_value(plane: np.ndarray, low: float, high: float) -> float | None:
    """A repeated extreme, with a gulf between it and the data."""
    lowest, highest = np.count_nonzero(plane == low), np.count_nonzero(plane == high) if high >= 999 else 0
    if max(lowest, highest) < FEWEST_FILLED:
        return None
    between = plane[(plane > low) & (plane < high)]
    if not between.size:
        return None
    floor, ceiling = between.min(), between.max()
    if highest >= FEWEST_FILLED:
        row, column = np.argwhere(plane == ceiling)[0]
        # The wings of a saturated core can be steep, but they hold the next brightest pixel.
        winged = high in plane[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        if high - ceiling > (100 if winged else 1) * (ceiling - low):
            return high
    clipped = low == 0 and lowest > between.size
    if lowest < FEWEST_FILLED or clipped or floor == ceiling:
        return None
    return low if floor - low > 3 * (np.median(between[between > floor]) - floor) else None


def _peaks_smoothly(plane: np.ndarray, level: float, sign: int, extreme: float) -> bool:
    """Whether a pixel near the extreme is plainly sky. If so, `_spikes`, which is slow, would find none."""
    peak = sign * (extreme - level)
    if peak <= 0:
        return True
    near = (np.greater if sign > 0 else np.less)(plane, level + sign * peak / SPIKE_HEIGHT)
    for place in np.flatnonzero(near[2:-2, 2:-2])[:100].tolist():
        row, column = divmod(place, plane.shape[1] - 4)
        around = (sign * (plane[row : row + 5, column : column + 5] - level)).tolist()
        if SPIKE_HEIGHT * around[2][2] >= peak and _is_spread(around[2]) and _is_spread([each[2] for each in around]):
            return True
    return False


def _is_spread(step: list[float]) -> bool:
    return all(
        max(step[before], step[after]) >= LEAST_SPREAD[after - before - 1] * step[2] for before, after in _FLANKS
    )


def _spikes(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are too sharp and too high to be sky, and the values beside them."""
    padded = np.pad(excess, 2, constant_values=np.nan)
    beside = np.full_like(excess, np.nan)
    for lines, found in ((padded[:, 2:-2], beside), (padded[2:-2].T, beside.T)):
        step = [lines[start : start + len(found)] for start in range(5)]
        for before, after in _FLANKS:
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


# Fields that differ by this share, or by a pixel, are the same.
NEAR = 0.03
# A map is padded if it spans this share of the field. A narrower one may have lost a source's lobes.
LEAST_SPAN = 0.85


def is_near(own: float, wanted: float, scale: float = 0) -> bool:
    return abs(own - wanted) <= max(NEAR * wanted, scale)


def at_field(plane: np.ndarray, reference: tuple[float, float] | None, scale: float, field: float) -> np.ndarray:
    """A square about the subject, of whole pixels of `scale` degrees, and NaN beyond the map."""
    if (own := scale * square_side(plane.shape, reference)) < LEAST_SPAN * field:
        raise BadImage(f"it shows {in_words(own)}, and the model needs {in_words(field)}; give a wider cutout")
    side = max(round(field / scale), 2)
    require_size(side**2)
    top, left = (round(place - side / 2) for place in source_place(plane.shape, reference))
    kept = plane[max(top, 0) : top + side, max(left, 0) : left + side]
    before = np.maximum([-top, -left], 0)
    return np.pad(kept, list(zip(before, side - before - kept.shape, strict=True)), constant_values=np.nan)


def level_and_sigma(plane: np.ndarray) -> tuple[float, float]:
    """By the median and the median deviation from it. A clipped image measures no noise, and a blank one NaN."""
    sample = np.sort(plane[:: max(1, len(plane) // SAMPLED_SIDE), :: max(1, plane.shape[1] // SAMPLED_SIDE)], axis=None)
    sample = sample[: sample.searchsorted(np.float32(np.inf))]
    if not len(sample):
        return np.nan, np.nan
    level, middle = _middle(sample), (len(sample) // 2, (len(sample) - 1) // 2)
    if sample[0] == sample[middle[0]]:
        return level, 0
    # The values nearest to the level are neighbours in the sorted sample, which saves sorting their deviations.
    low, high = (np.maximum(level - sample[: len(sample) - rank], sample[rank:] - level).min() for rank in middle)
    return level, 1.4826 * float(low + high) / 2
