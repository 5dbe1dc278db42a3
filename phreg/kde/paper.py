"""The gradient descent of Tanweer and Khasawneh (arXiv 2512.08895), as published."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from phreg._arrays import Floats
from phreg.kde.loss import Loss
from phreg.report.progress import with_progress
from phreg.smoothing.ties import in_canonical_order

GRID_SIZE = {1: 200, 2: 100, 3: 40, 4: 20}
_LIMITS = 0.01, 5.0
_PADDING = 0.2
_ENTRIES_AT_ONCE = 1 << 16
_MOST_START_ROWS = 5000
_CALM_STEPS = 5


@dataclass(frozen=True, eq=False)
class Objective:
    """The loss of the exact estimate on a padded grid, as a function of one bandwidth."""

    sample: Floats
    grid_size: int
    loss: Loss

    @property
    def axes(self) -> Floats:
        lowest, extent = self.sample.min(axis=0), np.ptp(self.sample, axis=0)
        shares = np.linspace(-_PADDING, 1 + _PADDING, self.grid_size)
        return lowest[:, None] + extent[:, None] * shares

    @cached_property
    def _distinct(self) -> tuple[Floats, Floats]:
        """The distinct rows, and how often each occurs."""
        rows, counts = np.unique(self.sample, axis=0, return_counts=True)
        return rows, counts * 1.0

    def kernel_sums(self, bandwidth: float) -> Floats:
        """The estimate up to a constant. The kernel is a product, so matrix products do it."""
        axes, (distinct, counts), d = self.axes, self._distinct, self.sample.shape[1]
        total = np.zeros((self.grid_size ** (d // 2), self.grid_size ** (d - d // 2)))
        step = max(_ENTRIES_AT_ONCE // total.shape[1], 256)
        for start in range(0, len(counts), step):
            rows = distinct[start : start + step]
            factors = [
                _kernel(np.subtract.outer(*pair) ** 2, bandwidth)
                for pair in zip(axes, rows.T, strict=True)
            ]
            first = reduce(_row_products, factors[: d // 2], counts[None, start : start + step])
            total += first @ reduce(_row_products, factors[d // 2 :]).T
        return total.reshape((self.grid_size,) * d)

    def values_at(self, bandwidths: Floats) -> Floats:
        """The loss at several bandwidths."""
        return np.array([self.loss.of(self.kernel_sums(h)) for h in bandwidths])

    def value_and_gradient(self, bandwidth: float) -> tuple[float, float]:
        """The gradient passes through the cells where bars are born and die, and the maximum."""
        sums = self.kernel_sums(bandwidth)
        birth, death, lifetime = self.loss.bars(sums)
        if not len(lifetime):
            return 0.0, 0.0
        growth = self._growth(np.r_[birth, death], bandwidth) / sums.max()
        by_bandwidth = growth[: len(birth)] - growth[len(birth) :] - lifetime * growth[0]
        return self.loss.value(lifetime), float(self.loss.gradient(lifetime) @ by_bandwidth)

    def _growth(self, cells: np.ndarray, bandwidth: float) -> Floats:
        """The derivative of `kernel_sums` at some cells."""
        from scipy.spatial.distance import cdist

        index = np.unravel_index(cells, (self.grid_size,) * self.sample.shape[1])
        points = np.column_stack([axis[k] for axis, k in zip(self.axes, index, strict=True)])
        rows, counts = self._distinct
        parts = np.array_split(points, len(points) * len(rows) // _ENTRIES_AT_ONCE + 1)
        squares = (cdist(part, rows, "sqeuclidean") for part in parts)
        return (
            np.concatenate([(_kernel(s, bandwidth) * s) @ counts for s in squares]) / bandwidth**3
        )


def descend(
    objective: Objective, steps: int, learning_rate: float, tol: float, progress: bool
) -> tuple[float, Floats, Floats]:
    """The final bandwidth, and the bandwidth and loss at each step."""
    bandwidth, path, calm = _starting_bandwidth(objective.sample), [], 0
    for _ in with_progress(range(steps), steps, "Descending", progress):
        value, gradient = objective.value_and_gradient(bandwidth)
        path.append((bandwidth, value))
        bandwidth, before = (
            float(np.clip(bandwidth - learning_rate * gradient, *_LIMITS)),
            bandwidth,
        )
        calm = calm + 1 if abs(bandwidth - before) < tol * before else 0
        if calm == _CALM_STEPS:
            break
    bandwidths, losses = np.array(path).T
    return bandwidth, bandwidths, losses


def _starting_bandwidth(sample: Floats) -> float:
    """The mean distance to the (n/10)-th neighbour, in an even subsample if n is large."""
    from scipy.spatial import KDTree

    rows = in_canonical_order(sample)[:: (len(sample) - 1) // _MOST_START_ROWS + 1]
    neighbour = min(max(len(rows) // 10, 10), len(rows) - 1)
    return float(KDTree(rows).query(rows, [neighbour + 1])[0].mean()) or _LIMITS[0]


def _kernel(squared: Floats, bandwidth: float) -> Floats:
    # The cap keeps products of four factors clear of subnormal numbers, which are slow.
    return np.exp(-np.minimum(squared / (2 * bandwidth**2), 170))


def _row_products(first: Floats, second: Floats) -> Floats:
    return (first[:, None] * second).reshape(-1, first.shape[1])
