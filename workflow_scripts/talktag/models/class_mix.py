"""Following the validation split's mix of classes, as curated samples often balance it on purpose."""

import numpy as np
from scipy.stats import chi2

SIGNIFICANCE = 0.01
LARGEST_CHANGE = 3


def class_ratios(labels: np.ndarray, validation: np.ndarray) -> np.ndarray:
    """Each class's expected share of new subjects over its share of the examples.

    All ones, unless validation differs from the rest by more than chance; then the difference is shrunk
    by the part that chance explains.
    """
    overall, expected = labels.mean(axis=0), labels[validation].mean(axis=0)
    varies = (overall > 0) & (overall < 1)
    variance = overall * (1 - overall) * (1 / validation.sum() - 1 / len(labels))
    statistic = ((expected - overall)[varies] ** 2 / variance[varies]).sum()
    ratios = np.ones(len(overall))
    if chi2.sf(statistic, varies.sum()) < SIGNIFICANCE:
        ratios[varies] += (1 - varies.sum() / statistic) * (expected[varies] / overall[varies] - 1)
    return ratios.clip(1 / LARGEST_CHANGE, LARGEST_CHANGE)
