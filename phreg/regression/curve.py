"""The smoothed curve: its bandwidth, the ground it is shown on, and the band of its slope."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.means import CellMeans
from phreg.smoothing.cells import Cells
from phreg.smoothing.nadaraya_watson import hat_matrix, local_linear

_GRID_POINTS = 128
_MOST_GRID_POINTS = 1000
_LADDER_RATIO = 1.35
# Mallows' Cp charges 2 a parameter; a slope wants a smoother curve than a level does.
_COST_PER_PARAMETER = 3.0
_FEWEST_NEARBY_ROWS = 3.0
_HOLE = 3.0


@dataclass(frozen=True, eq=False)
class SlopeCurve(ReadOnlyArrays):
    """A slope on a grid. Points with different `piece` have empty ground between them."""

    x: Floats
    piece: Ints
    slope: Floats
    half_width: Floats

    def within(self, lower: float, upper: float) -> Bools:
        """Mark the points in a region."""
        return (self.x >= lower) & (self.x <= upper)


@dataclass(frozen=True, eq=False)
class Ground:
    """The stretches of x that hold data, separated by gaps."""

    lower: Floats
    upper: Floats
    bulk: float
    finest_bandwidth: float

    @classmethod
    def of(cls, cells: Cells) -> Ground:
        """A gap is many times the spacing around it, and no sliver of the range."""
        spacing = np.diff(cells.x)
        quartiles = np.quantile(cells.x, [0.25, 0.75])
        bulk = min(cells.upper[-1] - cells.lower[0], 6 * (quartiles[1] - quartiles[0]))
        size = min(len(spacing), 9)
        first = np.clip(np.arange(len(spacing)) - 4, 0, len(spacing) - size)
        usual = np.sort(spacing[first[:, None] + np.arange(size)], axis=1)[:, size // 2]
        empty = cells.lower[1:] - cells.upper[:-1]
        gap = empty > np.maximum(12.3 * usual, 0.0803 * bulk)
        spacing = spacing[~gap]
        finest = max(np.quantile(spacing, 0.95) / 2.5, 0.8 * np.median(spacing))
        return cls(
            cells.lower[np.append(True, gap)], cells.upper[np.append(gap, True)], bulk, finest
        )

    def holds(self, x: Floats) -> Bools:
        """Mark the points that lie on ground with data, give or take round-off."""
        slack = 1e-9 * self.bulk
        piece = self.lower.searchsorted(x + slack, "right") - 1
        return (piece >= 0) & (x <= self.upper[piece] + slack)

    def length(self, lower: float, upper: float) -> float:
        """How much ground with data lies between two points."""
        return float(np.sum(np.clip(self.upper, lower, upper) - np.clip(self.lower, lower, upper)))

    def grid(self, cells: Cells, bandwidth: float) -> tuple[Floats, Ints]:
        """Evenly spaced points with enough rows nearby, and the piece that each belongs to."""
        width = self.upper - self.lower
        count = np.clip(2 * width.sum() / bandwidth, _GRID_POINTS, _MOST_GRID_POINTS)
        sizes = np.round(count * width / width.sum()).astype(int) + 1
        x = np.concatenate(
            [np.linspace(*ends) for ends in zip(self.lower, self.upper, sizes, strict=True)]
        )
        piece = np.repeat(np.arange(len(sizes)), sizes)
        nearness = np.exp(-np.minimum(((x[:, None] - cells.x) / bandwidth) ** 2, 99) / 2)
        nearby = nearness @ cells.count
        keep = nearby >= min(_FEWEST_NEARBY_ROWS, np.median(nearby) / 2)
        keep &= (nearness > 1e-9).sum(axis=1) > 1
        if not keep.any():
            raise ValueError(
                "The bandwidth is too small to reach two distinct x. Use a larger one."
            )
        return x[keep], (piece + np.cumsum(~keep))[keep]


def choose_bandwidth(means: CellMeans, ground: Ground) -> float:
    """Step down from a quarter of the range to the lowest Cp of the local-linear fit."""
    cells, covariance = means.cells, means.covariance
    noise_level = cells.weight @ means.sd**2
    bandwidth = best = max(ground.bulk / 4, ground.finest_bandwidth)
    spread = np.ptp(cells.y) or 1
    y = ((cells.y - cells.y.mean()) / spread).astype(np.float32)
    distances = np.clip((cells.x - cells.x[:, None]) / ground.bulk, -1e6, 1e6).astype(np.float32)
    lowest = np.inf
    while bandwidth >= ground.finest_bandwidth:
        smoother = hat_matrix(distances, cells.weight, bandwidth / ground.bulk)
        misfit = cells.weight @ (y - smoother @ y) ** 2 * spread**2
        if covariance.ndim == 1:
            optimism = cells.weight @ (smoother.diagonal() * covariance)
        else:
            optimism = cells.weight @ np.einsum("ij,ij->i", smoother, covariance)
        score = misfit + _COST_PER_PARAMETER * optimism
        if score < lowest:
            lowest, best = score, bandwidth
        elif misfit + optimism < 1.15 * noise_level:
            break  # only noise is left to fit
        bandwidth /= _LADDER_RATIO
    return float(best)


def slope_with_band(means: CellMeans, ground: Ground, bandwidth: float, alpha: float) -> SlopeCurve:
    """The normalised derivative, with a simultaneous band from the multiplier bootstrap."""
    cells = means.cells
    x, piece = ground.grid(cells, bandwidth)
    contrasts = local_linear(x, cells.x, cells.weight, bandwidth)[1] * bandwidth
    slope, se, df = means.estimate(contrasts)
    noise = means.standardise(contrasts) @ means.draws
    maxima = np.maximum(noise.max(axis=0), -noise.min(axis=0))
    critical = -ndtri(alpha / 2 / len(x))
    if alpha * len(maxima) >= 10:
        critical = min(critical, np.quantile(maxima, 1 - alpha, method="higher"))
    half_width = -stdtrit(df, ndtr(-critical)) * se
    return SlopeCurve(x, piece, slope / bandwidth, half_width / bandwidth)


def smooth(cells: Cells, points: Floats, bandwidth: float) -> Floats:
    """The local-linear fit at any number of points.

    Across a hole of several bandwidths a local line swings wildly, so its edges are joined.
    """

    def fit(at: Floats) -> Floats:
        parts = np.array_split(at, len(at) // 256 + 1)
        return np.concatenate(
            [local_linear(p, cells.x, cells.weight, bandwidth)[0] @ cells.y for p in parts]
        )

    level, after = (
        fit(points),
        np.clip(cells.lower.searchsorted(points, "right"), 1, len(cells) - 1),
    )
    lower, upper = cells.upper[after - 1], cells.lower[after]
    if (hole := (upper - lower > _HOLE * bandwidth) & (points > lower) & (points < upper)).any():
        share = (points - lower)[hole] / (upper - lower)[hole]
        level[hole] = (1 - share) * fit(lower[hole]) + share * fit(upper[hole])
    return level
