"""The noise in an image of the sky."""

import numpy as np

SAMPLED_SIDE = 64


def level_and_sigma(plane: np.ndarray) -> tuple[float, float]:
    """By the median and the median deviation from it. A clipped image measures no noise, and a blank one NaN."""
    sample = np.sort(plane[:: max(1, len(plane) // SAMPLED_SIDE), :: max(1, plane.shape[1] // SAMPLED_SIDE)], axis=None)
    sample = sample[: sample.searchsorted(np.float32(np.inf))]
    if not len(sample):
        return np.nan, np.nan
    level = _middle(sample)
    return level, 1.4826 * _middle(np.sort(np.abs(sample - level)))


def _middle(ordered: np.ndarray) -> float:
    """Sorting is several times as quick as `np.median`."""
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def peak_significance(pixels: np.ndarray) -> float:
    """How many standard deviations the brightest pixel lies above the sky, in the colour where that is most."""
    found = [(float(np.fmax.reduce(plane, axis=None)), *level_and_sigma(plane)) for plane in pixels]
    return max((peak - level) / max(sigma, 1e-9) for peak, level, sigma in found)
