"""Whether a subject's images are like those that a model learned from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from talktag.images.noise import peak_significance
from talktag.images.refs import ImageRef, Located
from talktag.images.usable import BadImage
from talktag.learners.examples import Inputs
from talktag.settings.inputs import InputSpec, Preprocessing

# The share of subjects like those in training that each check may turn away.
FALSE_ALARMS = 0.01
FEWEST_EXAMPLES, MOST_FEATURES, MOST_PEAKS = 20, 10_000, 500
FOLDS = 4
# Added to every direction's variance, or one that the examples never vary in would outweigh all others.
LEAST_VARIANCE = 0.1
# Noise alone stays under this many standard deviations in 499 of 500 cutouts of 300 pixels a side.
HIGHEST_NOISE_PEAK = 5.5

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

    @classmethod
    def fit(cls, examples: Sequence[tuple[Inputs, Features]], specs: Mapping[str, InputSpec]) -> "Familiarity | None":
        spreads, least_peaks = {}, {}
        for name in examples[0][1]:
            present = [row for _, each in examples for row in each.get(name, ()) if not np.isnan(row[0])]
            if len(own := np.array(present)) >= FEWEST_EXAMPLES:
                spreads[name] = Spread.fit(own[:: math.ceil(len(own) / MOST_FEATURES)])
        for name, spec in specs.items():
            refs = [
                each for inputs, _ in examples for each in inputs.images.get(name, ()) if isinstance(each, ImageRef)
            ]
            if spec.kind != "picture" and spec.preprocessing and len(refs) >= FEWEST_EXAMPLES:
                peaks = _peaks(refs[:: math.ceil(len(refs) / MOST_PEAKS)], spec.preprocessing)
                faintest = float(np.nanquantile(peaks, FALSE_ALARMS, method="lower"))
                least_peaks[name] = min(0.8 * faintest, HIGHEST_NOISE_PEAK)
        return cls(spreads, least_peaks) if spreads else None

    def judge(self, inputs: Inputs, features: Features, decoding: Mapping[str, Preprocessing]) -> np.ndarray:
        strange = np.zeros(len(inputs), bool)
        for name in self.spreads.keys() & features.keys():
            if (present := ~np.isnan(features[name][:, 0])).any():
                strange[present] |= self.spreads[name].distances(features[name][present]) > self.spreads[name].limit
        for name in self.least_peaks.keys() & inputs.images.keys():
            strange |= _peaks(inputs.images[name], decoding[name]) < self.least_peaks[name]
        return ~strange


def _peaks(images: Sequence[Located], how: Preprocessing) -> np.ndarray:
    def peak(image: Located) -> float:
        try:
            return (
                peak_significance(image.pixels(how.background, how.repair)) if isinstance(image, ImageRef) else np.nan
            )
        except BadImage:
            return np.nan

    return np.array(list(map(peak, images)))
