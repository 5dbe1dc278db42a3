"""Noise that is correlated along x, and its covariance in the cell means."""

import numpy as np
from scipy.linalg import matmul_toeplitz

from phreg._arrays import Floats
from phreg.regression.noise.autoregression import Autoregression
from phreg.regression.noise.base import Contrasts, Noise, Pool, quadratic_forms, satterthwaite
from phreg.regression.noise.series import Series
from phreg.regression.prepare.covariates import Adjustment
from phreg.smoothing.cells import Cells, Rows

# Near a unit root the information formula overstates how far the variance can be off.
_FEWEST_DF = 3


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
        sd = local_sd(model.innovations(series.residual)) * np.sqrt(
            n / (n - model.jacobian.shape[1])
        )
        self._autocovariance = model.autocovariance()
        self._point_sd = groups.expand(sd) / np.sqrt(points.w)
        self._rows, self._groups, self._pooled_count = rows, groups, pooled_count
        self._model_df = max(model.long_run_df(), _FEWEST_DF)
        scale = (
            groups.total(rows.merge_ties().weighted(self._point_sd)) / cells.weight / groups.count
        )
        edges = np.append(groups.start, n)
        self.covariance = np.outer(scale, scale) * _block_sums(self._autocovariance, edges)
        lag_one = self._autocovariance[1] / self._autocovariance[0]
        self.description = f"serial, {model.name}, lag-1 r = {lag_one:.2f}"

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        count = self._groups.count * 1.0
        local_df = satterthwaite(
            contrasts**2, self.covariance.diagonal(), count, self._pooled_count
        )
        df = 1 / (1 / local_df + 1 / self._model_df)
        return quadratic_forms(contrasts, self.covariance), np.maximum(df, 1)

    def coefficient_covariance(self, adjustment: Adjustment) -> tuple[Floats, float]:
        ties = self._rows.ties()
        sums = ties.total(adjustment.influence)
        shared = sums * self._point_sd[:, None]
        covariance = shared.T @ matmul_toeplitz(self._autocovariance, shared)
        # Comparisons within a tie are untouched by the correlation between ties.
        within = (
            adjustment.influence - ties.expand(sums / ties.weight[:, None]) * self._rows.w[:, None]
        )
        within *= (adjustment.residual / np.sqrt(1 - np.minimum(adjustment.leverage, 0.9)))[:, None]
        return covariance + within.T @ within, self._model_df


def _block_sums(autocovariance: Floats, edges: np.ndarray) -> Floats:
    """The covariances between sums over consecutive blocks of a stationary series."""
    growth = 2 * np.cumsum(autocovariance) - autocovariance[0]
    variance_of_sum = np.concatenate(([0], np.cumsum(growth)))
    spans = variance_of_sum[np.abs(edges[:, None] - edges)]
    return -np.diff(np.diff(spans, axis=0), axis=1) / 2
