"""Noise that is correlated along x: telling it from signal, and allowing for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import matmul_toeplitz

from phreg._arrays import Floats, run_starts
from phreg.regression.noise.autoregression import Autoregression
from phreg.regression.noise.base import Contrasts, Noise, Pool, quadratic_forms, satterthwaite
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.splines import spline_trends

if TYPE_CHECKING:
    from phreg.regression.covariates import Adjustment

FEWEST_POINTS = 20
_FAR_LAGS = range(2, 8)
_MOST_DIFFERENCES = 1 << 15
_BLOCK = 25
_CLIP = 3.0
# Evenly spaced x is nearly always time, where correlation is expected: less evidence will do.
_THRESHOLD = {"regular": 1.3, "irregular": 2.1}


class Series:
    """The mean at each distinct x, in order, less a trend."""

    def __init__(self, points: Rows, cells: Cells) -> None:
        self.points = points
        n = len(points)
        best = np.inf
        # The trend is charged for its size and credited only with what AR(1) cannot explain.
        for size, trend in spline_trends(cells, points.x, min(n // 30 + 2, 10), min(n // 4, 120)):
            residual = (points.y - trend) * np.sqrt(points.w)
            square = residual @ residual + 1e-300
            rho = np.clip(residual[1:] @ residual[:-1] / square, 0, 1 - 1e-9)
            score = n * np.log(square * (1 - rho**2)) + size * np.log(n)
            if score < best:
                best, self.residual, self.trend_size = score, residual, size
            elif score > best + 20 * np.log(n):
                break

    @classmethod
    def if_correlated(cls, rows: Rows, cells: Cells) -> Series | None:
        """Detrend the data, unless their noise shows no correlation."""
        points = rows.merge_ties()
        if len(points) < FEWEST_POINTS:
            return None
        steps = np.diff(points.x[:1000])
        regular = np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) > 0.7
        threshold = _THRESHOLD["regular" if regular else "irregular"]
        # A trend only adds to the look of correlation, so most data are cleared without a fit.
        if _variogram_z(points.y) < threshold:
            return None
        series = cls(points, cells)
        return series if _variogram_z(series.residual) >= threshold else None


class SerialNoise(Noise):
    """An autoregression in the order of x, times a standard deviation that changes slowly."""

    cov_type = "serial"

    def __init__(self, series: Series, rows: Rows, cells: Cells) -> None:
        points, n = series.points, len(series.points)
        groups = Cells.cut(points, points.x.searchsorted(cells.lower))
        pool = Pool(groups, fewest=30)
        pooled_count = pool.sum(groups.count * 1.0)

        def local_sd(values: Floats) -> Floats:
            return np.sqrt(pool.sum(groups.total(values**2)) / pooled_count) + 1e-150

        rough_sd = local_sd(np.diff(series.residual, prepend=series.residual[1]))
        rough_sd = np.maximum(rough_sd, 0.2 * np.sqrt(np.mean(rough_sd**2)))
        standard = series.residual / groups.expand(rough_sd) + 1e-150
        model = Autoregression.fit(standard, series.trend_size)
        sd = local_sd(model.innovations(series.residual)) * np.sqrt(n / (n - model.order))
        self._autocovariance = model.autocovariance()
        self._point_sd = groups.expand(sd) / np.sqrt(points.w)
        self._rows, self._groups, self._pooled_count = rows, groups, pooled_count
        self._model_df = model.long_run_df()
        scale = (
            groups.total(rows.merge_ties().weighted(self._point_sd)) / cells.weight / groups.count
        )
        edges = np.append(groups.start, n)
        self.covariance = np.outer(scale, scale) * _block_sums(self._autocovariance, edges)
        lag_one = self._autocovariance[1] / self._autocovariance[0]
        self.description = f"serial, AR({model.order}), lag-1 r = {lag_one:.2f}"

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        count = self._groups.count * 1.0
        local_df = satterthwaite(
            contrasts**2, self.covariance.diagonal(), count, self._pooled_count
        )
        df = 1 / (1 / local_df + 1 / self._model_df)
        return quadratic_forms(contrasts, self.covariance), np.maximum(df, 1)

    def coefficient_covariance(self, adjustment: Adjustment) -> tuple[Floats, float]:
        ties = Cells.cut(self._rows, run_starts(self._rows.x))
        sums = ties.total(adjustment.influence)
        shared = sums * self._point_sd[:, None]
        covariance = shared.T @ matmul_toeplitz(self._autocovariance, shared)
        # Comparisons within a tie are untouched by the correlation between ties.
        within = (
            adjustment.influence - ties.expand(sums / ties.weight[:, None]) * self._rows.w[:, None]
        )
        within *= (adjustment.residual / np.sqrt(1 - np.minimum(adjustment.leverage, 0.9)))[:, None]
        return covariance + within.T @ within, self._model_df


def _variogram_z(values: Floats) -> float:
    """How much closer neighbours are than points a few steps apart, in standard errors.

    Differences are scaled block by block and clipped, so that jumps, outliers and changes of
    variance count for little.
    """
    last = len(values) - _FAR_LAGS[-1]
    blocks = np.arange(0, last, _BLOCK)
    blocks = blocks[:: len(blocks) * _BLOCK // _MOST_DIFFERENCES + 1]
    at = (blocks[:, None] + np.arange(_BLOCK)).ravel()
    at = at[at < last]
    squares = np.array([(values[at + lag] - values[at]) ** 2 for lag in (1, *_FAR_LAGS)])
    starts = np.arange(0, max(len(at) - _BLOCK // 2, 1), _BLOCK)
    counts = np.diff(starts, append=len(at))
    level = np.add.reduceat(squares.mean(axis=0), starts) / counts
    level += 0.1 * level.mean() + 1e-300
    variogram = np.minimum(squares / np.repeat(level, counts), _CLIP**2).mean(axis=1)
    near, far = variogram[0], variogram[1:].mean()
    return float((far - near) / (far + 1e-300) * np.sqrt(len(at) / (1 + 1 / len(_FAR_LAGS))))


def _block_sums(autocovariance: Floats, edges: np.ndarray) -> Floats:
    """The covariances between sums over consecutive blocks of a stationary series."""
    growth = 2 * np.cumsum(autocovariance) - autocovariance[0]
    variance_of_sum = np.concatenate(([0], np.cumsum(growth)))
    spans = variance_of_sum[np.abs(edges[:, None] - edges)]
    return -np.diff(np.diff(spans, axis=0), axis=1) / 2
