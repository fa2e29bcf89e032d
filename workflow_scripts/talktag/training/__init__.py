"""From subjects to a model: fit_fold, fuse, calibrate and distil. method.py shows them together."""
