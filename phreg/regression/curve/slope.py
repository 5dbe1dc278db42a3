"""The smoothed slope on a grid, with its band."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.curve.level import Smoother
from phreg.regression.noise.means import CellMeans

_GRID_POINTS = 128
_MOST_GRID_POINTS = 1000


@dataclass(frozen=True, eq=False)
class SlopeCurve(ReadOnlyArrays):
    """A slope on a grid. Points with different `piece` have a gap in x between them."""

    x: Floats
    piece: Ints
    slope: Floats
    half_width: Floats

    def within(self, lower: float, upper: float) -> Bools:
        """Mark the points in a region."""
        return (self.x >= lower) & (self.x <= upper)


def slope_with_band(means: CellMeans, smoother: Smoother, alpha: float) -> SlopeCurve:
    """The slope, with a simultaneous band from the largest error of simulated noise."""
    (x, piece), bandwidth = _grid(smoother), smoother.bandwidth
    contrasts = smoother.weights(x)[1] * bandwidth
    slope, se, df = means.estimate(contrasts)
    noise = means.standardise(contrasts) @ means.draws
    maxima = np.maximum(noise.max(axis=0), -noise.min(axis=0))
    critical = -ndtri(alpha / 2 / len(x))
    if alpha * len(maxima) >= 10:
        critical = min(critical, np.quantile(maxima, 1 - alpha, method="higher"))
    half_width = -stdtrit(df, ndtr(-critical)) * se
    return SlopeCurve(x, piece, slope / bandwidth, half_width / bandwidth)


def _grid(smoother: Smoother) -> tuple[Floats, Ints]:
    """Points spaced evenly in the mean of x and the kernel's scale, and the piece of each."""
    support = smoother.support
    length = np.sum(support.upper - support.lower)
    span = np.sum(smoother.position(support.upper) - smoother.position(support.lower))
    count, pieces = np.clip(2 * span, _GRID_POINTS, _MOST_GRID_POINTS), []
    for lower, upper in zip(support.lower, support.upper, strict=True):
        if lower == upper:
            continue  # a lone x has no slope
        nodes = np.unique(np.r_[lower, smoother.cells.x.clip(lower, upper), upper])
        along = ((nodes - lower) / length + smoother.position(nodes) / span) / 2
        size = round(count * np.ptp(along)) + 1
        pieces.append(np.interp(np.linspace(along[0], along[-1], size), along, nodes))
    return np.concatenate(pieces), np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
