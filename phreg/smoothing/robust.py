"""Measures of spread that outliers and heavy tails barely move."""

import numpy as np

from phreg._arrays import Floats

_FAR = 8.0


def robust_spread(column: Floats) -> float:
    """A standard deviation from quantiles."""
    lowest, lower, upper, highest = np.quantile(column, [0.05, 0.25, 0.75, 0.95])
    wide, narrow = (highest - lowest) / 3.29, (upper - lower) / 1.349
    # Quartiles guard a small sample against an outlier, unless most values are one point mass.
    by_quartiles = narrow > 0 and (len(column) < 40 or narrow > 0.01 * wide)
    return float((min(wide, 3 * narrow) if by_quartiles else wide) or column.std())


def robust_correlation(sample: Floats) -> Floats:
    """The correlation matrix of the rows that are not far out in any column."""
    scaled = (sample - np.median(sample, axis=0)) / [robust_spread(column) for column in sample.T]
    near = scaled[np.abs(scaled).max(axis=1) < _FAR]
    usable = len(near) > 2 * sample.shape[1] and (np.ptp(near, axis=0) > 0).all()
    return np.atleast_2d(np.corrcoef((near if usable else scaled).T))
