"""What a model's images were like: how much sky they showed, and which new ones are unlike them."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from talktag.images.refs import ImageRef, Images, Located
from talktag.images.repair import is_near, level_and_sigma
from talktag.images.usable import BadImage
from talktag.learners.subjects import Subjects
from talktag.settings.inputs import InputSpec, Preprocessing

# The share of subjects like those in training that each check may turn away.
FALSE_ALARMS = 0.01
FEWEST_EXAMPLES, MOST_FEATURES, MOST_PEAKS = 20, 10_000, 500
FOLDS = 4
# Added to every direction's variance, or one that the examples never vary in would outweigh all others.
LEAST_VARIANCE = 0.1
# Noise alone stays under this many standard deviations in 499 of 500 cutouts of 300 pixels a side.
HIGHEST_NOISE_PEAK = 5.5
ISLAND_SIGMAS = 3
NEIGHBOURS = np.ones((3, 3))
# The other images may have been trimmed, or have lost their WCS. A wider one means that each source has its own size.
LEAST_SHARE_OF_ONE_FIELD = 0.9

# Subjects by features, under the name of the images that they are of. A row is NaN where one is missing.
Features = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Spread:
    """How the examples' features lie: their Mahalanobis distances are within `limit`."""

    mean: np.ndarray
    whitening: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "Spread":
        """The limit comes from distances to fits that left each example out."""
        folds = np.arange(len(features)) % FOLDS
        left_out = [cls._of(features[folds != fold]).distances(features[folds == fold]) for fold in range(FOLDS)]
        return cls._of(features, np.quantile(np.concatenate(left_out), 1 - FALSE_ALARMS, method="higher"))

    @classmethod
    def _of(cls, features: np.ndarray, limit: float = np.inf) -> "Spread":
        values = _evened(features).astype(np.float64)
        scale = values.std(axis=0) + 0.1 * values.std(axis=0).mean() + 1e-9
        variances, directions = np.linalg.eigh(np.cov(values / scale, rowvar=False))
        whitening = directions / scale[:, None] / np.sqrt(variances + LEAST_VARIANCE)
        return cls(*(np.array(each, np.float32, ndmin=1) for each in (values.mean(axis=0), whitening, limit)))

    def distances(self, features: np.ndarray) -> np.ndarray:
        return np.linalg.norm((_evened(features) - self.mean) @ self.whitening, axis=1)


def _evened(features: np.ndarray) -> np.ndarray:
    """A network's features have long tails."""
    return np.sign(features) * np.sqrt(np.abs(features))


@dataclass(frozen=True)
class Familiarity:
    """An image or features that a subject lacks do not count against it."""

    spreads: dict[str, Spread]
    # A stretch makes bare noise look like a faint source, so a peak has to stand out of it as those in training did.
    least_peaks: dict[str, float]
    # Clipping leaves no noise to measure. What it leaves of bare noise is specks, where a source is an island.
    least_islands: dict[str, float]

    @classmethod
    def fit(cls, features: Sequence[Features], images: Images, specs: Mapping[str, InputSpec]) -> "Familiarity | None":
        spreads, least_peaks, least_islands = {}, {}, {}
        for name in features[0]:
            present = [row for each in features for row in each.get(name, ()) if not np.isnan(row[0])]
            if len(own := np.array(present)) >= FEWEST_EXAMPLES:
                spreads[name] = Spread.fit(own[:: math.ceil(len(own) / MOST_FEATURES)])
        for name, spec in specs.items():
            refs = [each for each in images.get(name, ()) if isinstance(each, ImageRef)]
            if spec.kind != "picture" and spec.preprocessing and len(refs) >= FEWEST_EXAMPLES:
                refs = refs[:: math.ceil(len(refs) / MOST_PEAKS)]
                found = _measured(refs, spec.preprocessing, enough=np.inf)
                peak, island = 0.8 * np.nanquantile(found, FALSE_ALARMS, axis=0, method="lower")
                least_peaks[name], least_islands[name] = min(float(peak), HIGHEST_NOISE_PEAK), float(island)
        return cls(spreads, least_peaks, least_islands) if spreads else None

    def judge(self, subjects: Subjects, features: Features, decoding: Mapping[str, Preprocessing]) -> np.ndarray:
        strange = np.zeros(len(subjects), bool)
        for name in self.spreads.keys() & features.keys():
            if (present := ~np.isnan(features[name][:, 0])).any():
                strange[present] |= self.spreads[name].distances(features[name][present]) > self.spreads[name].limit
        for name in self.least_peaks.keys() & subjects.images.keys():
            least = self.least_peaks[name], self.least_islands.get(name, 0)
            strange |= (_measured(subjects.images[name], decoding[name], least[1]) < least).any(axis=1)
        return ~strange


def _prominence(pixels: np.ndarray, enough: float) -> tuple[float, float]:
    """The peak's standard deviations; and the size of the main island, which is not measured further than `enough`.

    That size is the share of the frame that it covers, times its share of all the islands' power. It is not measured
    at all where there is noise to judge by, unless `enough` is infinite.
    """
    found = [(float(np.fmax.reduce(plane, axis=None)), *level_and_sigma(plane)) for plane in pixels]
    heights = [(peak - level) / max(sigma, 1e-9) for peak, level, sigma in found]
    plane, (peak, level, sigma) = pixels[best := heights.index(max(heights))], found[best]
    if not enough or (sigma and enough < np.inf):
        return heights[best], np.nan
    if not peak > (floor := level + ISLAND_SIGMAS * sigma):
        return heights[best], 0
    whole = plane.size * np.square(plane[plane > floor] - level).sum()
    (row, column), reach = divmod(int((plane == peak).argmax()), plane.shape[1]), len(plane) // 16
    # The peak's surroundings nearly always settle it, in a fraction of the time.
    for part in (plane[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1], plane):
        islands = ndimage.label(lit := part > floor, NEIGHBOURS)[0][lit]
        if (
            size := (np.bincount(islands) * np.bincount(islands, np.square(part[lit] - level))).max() / whole
        ) >= enough:
            break
    return heights[best], float(size)


def _measured(images: Sequence[Located], how: Preprocessing, enough: float) -> np.ndarray:
    found = np.full((len(images), 2), np.nan)
    for row, image in enumerate(images):
        with suppress(BadImage):
            if isinstance(image, ImageRef):
                found[row] = _prominence(image.pixels(how.background, how.repair), enough)
    return found


def common_fields(images: Images) -> dict[str, float]:
    """In degrees, of each image that has one size for nearly all subjects."""
    common = {}
    for name, own in images.items():
        fields = [each.field for each in own if isinstance(each, ImageRef)]
        usual = float(np.median(fields or 0))
        alike = usual and np.mean([is_near(each, usual) for each in fields]) >= LEAST_SHARE_OF_ONE_FIELD
        if alike and is_near(max(fields), usual):
            common[name] = usual
    return common
