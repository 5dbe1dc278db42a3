"""Telling noise that is correlated along x from a signal."""

from __future__ import annotations

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.splines import spline_trends

FEWEST_POINTS = 20
_MOST_DIFFERENCES = 1 << 15
_BLOCK = 12
_CLIP = 3.0
_EVENT_LEVEL, _MOST_EVENTS = 4.0, 0.2
_JUMP_SDS, _MOST_JUMPS, _JUMP_LASTS = 6.0, 10, 8
# Slow noise gains up to about 4.4 from each coefficient of a larger trend; a signal gains more.
_COST_PER_COEFFICIENT, _DECISIVE = 5.0, 15.0
_TREND_CELLS, _LARGEST_TREND = 400, 160
# Evenly spaced x is nearly always time, where correlation is expected: less evidence will do,
# longer lags are tried, and the trend may be stiffer.
_THRESHOLD = {"regular": 1.2, "irregular": 2.0}


class Series:
    """The mean at each distinct x, in order, less its jumps and a spline trend."""

    def __init__(self, points: Rows, smallest_trend: int = 0) -> None:
        self.points, n = points, len(points)
        y = points.y - _jumps(points.y)
        cells = Cells.of(Rows(points.x, y, points.weight), _TREND_CELLS)
        sizes = max(min(n // 30 + 2, 10), smallest_trend), min(n // 3, _LARGEST_TREND)
        best, cost = np.inf, _COST_PER_COEFFICIENT if n < 2000 else np.log(n)
        # The trend is charged for its size and credited only with what AR(1) cannot explain.
        for size, trend in spline_trends(cells, points.x, *sizes):
            residual = (y - trend) * np.sqrt(points.w)
            square = residual @ residual + 1e-300
            rho = np.clip(residual[1:] @ residual[:-1] / square, 0, 1 - 1e-9)
            score = n * np.log(square * (1 - rho**2)) + cost * size
            score += _DECISIVE if size > max(sizes[0], min(n // 10, 10)) else 0
            if score < best:
                best, self.residual, self.trend_size = score, residual, size
            elif rho < 0.1:
                break

    @classmethod
    def if_correlated(cls, points: Rows) -> Series | None:
        """Detrend the points, unless their noise shows no correlation."""
        steps = np.diff(points.x[:1000])
        regular = np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) > 0.7
        threshold = _THRESHOLD["regular" if regular else "irregular"]
        far = range(3, int(np.clip(len(points) // 15, 8, 16))) if regular else range(2, 8)
        # A trend only adds to the look of correlation, so most data are cleared without a fit.
        if _variogram_z(points.y, far) < threshold:
            return None
        series = cls(points, 0 if regular else min(len(points) // 8, 12))
        return series if _variogram_z(series.residual, far) >= threshold else None


def _jumps(y: Floats) -> Floats:
    """The staircase of large and lasting shifts, around which a spline would ring."""
    steps = np.diff(y)
    steps = steps - np.median(steps)
    sd = 1.25 * np.abs(steps).mean()
    shifts = np.zeros(len(y))
    large = np.flatnonzero(np.abs(steps) > _JUMP_SDS * sd)
    for k in large[np.argsort(-np.abs(steps[large]))[:_MOST_JUMPS]]:
        before, after = y[max(k + 1 - _JUMP_LASTS, 0) : k + 1], y[k + 1 : k + 1 + _JUMP_LASTS]
        if (np.median(after) - np.median(before)) / steps[k] > 0.6:
            shifts[k + 1] = steps[k]
    return shifts.cumsum()


def _variogram_z(values: Floats, far_lags: range) -> float:
    """How much closer neighbours are than points a few steps apart, in standard errors.

    Differences are scaled block by block and clipped, and the few blocks that hold an event
    such as a spike are left out. Outliers and changes of variance then count for little.
    """
    last = len(values) - far_lags[-1]
    blocks = np.arange(0, last, _BLOCK)
    blocks = blocks[:: len(blocks) * _BLOCK // _MOST_DIFFERENCES + 1]
    at = (blocks[:, None] + np.arange(_BLOCK)).ravel()
    at = at[at < last]
    squares = np.array([(values[at + lag] - values[at]) ** 2 for lag in (1, *far_lags)])
    starts = np.arange(0, max(len(at) - _BLOCK // 2, 1), _BLOCK)
    counts = np.diff(starts, append=len(at))
    level = np.add.reduceat(squares.mean(axis=0), starts) / counts
    highest_kept = np.sort(level)[max(len(level) - 1 - max(int(_MOST_EVENTS * len(level)), 2), 0)]
    calm = level <= max(_EVENT_LEVEL * np.quantile(level, 0.5, method="lower"), highest_kept)
    scale = np.repeat(level + 0.5 * level[calm].mean() + 1e-300, counts)
    scaled = np.minimum(squares / scale, _CLIP**2)[:, np.repeat(calm, counts)]
    near, far = scaled[0].mean(), scaled[1:].mean()
    return float((far - near) / (far + 1e-300) * np.sqrt(scaled.shape[1] / (1 + 1 / len(far_lags))))
