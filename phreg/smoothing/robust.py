"""Measures of spread that outliers and heavy tails barely move."""

import numpy as np

from phreg._arrays import Bools, Floats

_FAR, _MOST_SAMPLED = 8.0, 100_000


def quantiles(column: Floats, *shares: float) -> Floats:
    """``np.quantile``, by a sort, which is the faster at every size."""
    ordered, place = np.sort(column), np.array(shares) * (len(column) - 1)
    below, above = ordered[place.astype(int)], ordered[np.ceil(place).astype(int)]
    return below + (above - below) * (place % 1)


def robust_spread(column: Floats) -> float:
    """A standard deviation from quantiles."""
    lowest, lower, upper, highest = quantiles(column, 0.05, 0.25, 0.75, 0.95)
    wide, narrow = (highest - lowest) / 3.29, (upper - lower) / 1.349
    # Quartiles guard a small sample against an outlier, unless most values are one point mass.
    by_quartiles = narrow > 0 and (len(column) < 40 or narrow > 0.01 * wide)
    return float((min(wide, 3 * narrow) if by_quartiles else wide) or column.std())


def not_far_out(sample: Floats) -> Bools:
    """Mark the rows that are not far out in any column; or all, if those would not vary."""
    near = np.ones(len(sample), bool)
    for column in sample.T:
        some = column[:: len(column) // _MOST_SAMPLED + 1]
        near &= np.abs(column - np.median(some)) < _FAR * robust_spread(some)
    usable = near.sum() > 2 * sample.shape[1] and all(np.ptp(own[near]) for own in sample.T)
    return near | (not usable)


def robust_correlation(sample: Floats) -> Floats:
    """The correlation matrix of the rows that are not far out."""
    return np.atleast_2d(np.corrcoef(sample.T.compress(not_far_out(sample), axis=1)))
