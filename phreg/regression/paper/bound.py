"""Kumar and Dhar's probability bound: Algorithm 1, z of (4.2) and the bandwidth of (4.4)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.nadaraya_watson import kernel_shape

_LEAST_DENSITY = 0.1
_LEAST_KERNEL_VALUE = 0.1
# The range of ψ in assumption (A.5), from Remark 3.1 with the kernel on [-1, 1].
_PSI_RANGE = {"gaussian": (-1.0, -1.0), "cauchy": (1.0, 2.0)}


def difference_quotients(x: Floats, y: Floats) -> Floats:
    """Algorithm 1: rough slopes where sorted x is dense, less their outliers. May be empty."""
    if len(x) < 3:
        return np.empty(0)
    gaps = np.diff(x)
    threshold = np.median(gaps) or gaps.mean()
    dense = gaps < threshold * (1 - 1e-9)
    if dense.sum() < 2:  # evenly spaced x has no gap below the median
        dense = gaps <= threshold * (1 + 1e-9)
    run, rise = np.diff(x[:-1][dense]), np.diff(y[:-1][dense])
    slopes = rise[run > 0] / run[run > 0]
    if not len(slopes):
        return slopes
    lower, upper = np.quantile(slopes, [0.25, 0.75])
    fence = 1.5 * (upper - lower)
    return slopes[(slopes >= lower - fence) & (slopes <= upper + fence)]


@dataclass(frozen=True)
class Bound:
    """The bound 3·M·n·exp(-n·h⁶·C) of Theorem 3.1, with its constants estimated."""

    n: int
    least_slope: float
    greatest_slope: float
    factor: float

    @classmethod
    def estimate(cls, x: Floats, y: Floats, n: int, kernel: str) -> Bound | None:
        """Estimate the constants from some of n sorted rows; None if they are undefined."""
        slopes = difference_quotients(x, y)
        if not len(slopes):
            return None
        delta = max(_LEAST_KERNEL_VALUE, float(np.exp(kernel_shape(kernel, np.abs(x).max())[0])))
        low, high = _PSI_RANGE[kernel]
        spread = high * (y.max() - y.min() * delta) + low * y.min() * delta * (1 - delta)
        if spread == 0:
            return None
        factor = 8 * (delta * _LEAST_DENSITY / (np.ptp(x) * spread)) ** 2
        return cls(n, slopes.min(), slopes.max(), factor)

    def bandwidth(self, epsilon: Floats | float, alpha: float) -> Floats:
        """Solve (4.4): the least bandwidth at which the bound equals alpha."""
        top_level = np.ceil(self.greatest_slope / (2 * epsilon))
        n_levels = np.maximum(np.ceil(top_level - self.least_slope / (2 * epsilon)), 1)
        rate = self.factor * (self.least_slope + epsilon / 2) ** 2
        with np.errstate(divide="ignore"):
            return (np.log(3 * n_levels * self.n / alpha) / (self.n * rate)) ** (1 / 6)

    def z(self, bandwidth: float, epsilon: float, alpha: float, limit: float) -> float:
        """Solve (4.2): the least z from epsilon up to `limit`, or infinity if there is none."""
        candidates = np.geomspace(epsilon, max(limit, epsilon), 4000)
        enough = self.bandwidth(candidates, alpha) <= bandwidth * (1 + 1e-9)
        return float(candidates[np.argmax(enough)]) if enough.any() else np.inf
