"""Independent noise whose variance may change along x."""

import numpy as np

from phreg._arrays import Floats
from phreg.regression.noise.base import Contrasts, Noise, Pool, satterthwaite
from phreg.regression.prepare.covariates import Adjustment
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.residuals import squared_residuals

_CEILING_SDS = 3.5


class IndependentNoise(Noise):
    """Studentises by the larger of a pooled variance and the rows' own (sandwich) variance.

    The pooled one is the more precise. Half of it is the window's average, which holds up where
    events are rare. The sandwich holds up under outliers and abrupt changes.
    """

    cov_type = "robust"
    description = "independent"

    def __init__(self, rows: Rows, precise: Rows, cells: Cells, n_covariates: int) -> None:
        squares, df, _ = squared_residuals(precise)
        kept_share = 1 - n_covariates / len(rows)
        self._precise, self._cells = precise, cells
        self._total = cells.total(squares) / kept_share
        self._count, self._df = cells.count * 1.0, cells.total(df) * kept_share
        if rows.weight is None:
            self._unit, self._own = 1 / self._count, self._total / self._count**2
        else:
            share = rows.weight**2 / precise.w
            self._unit = cells.total(share) / cells.weight**2
            self._own = cells.total(share * squares) / kept_share / cells.weight**2

        level, self._pooled_df = self._pooled(Pool(cells))
        # A quiet stretch is not charged for loud neighbours beyond what its own rows allow.
        near_level, near_df = self._pooled(Pool(cells, most=24))
        ceiling = near_level * np.exp(_CEILING_SDS * np.sqrt(2 / near_df))
        self._level = np.where(ceiling > 0, np.minimum(level, ceiling), level)
        self.covariance = self._level * self._unit

    def _pooled(self, pool: Pool) -> tuple[Floats, Floats]:
        return pool.sum(self._total) / pool.sum(self._count), pool.sum(self._df)

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        squared, footprint = contrasts**2, abs(contrasts) ** 0.25
        average = squared @ self._unit * (footprint @ self._total) / (footprint @ self._count)
        variance = np.maximum((squared @ self.covariance + average) / 2, squared @ self._own)
        return variance, satterthwaite(squared, self.covariance, self._df, self._pooled_df)

    def coefficient_covariance(self, adjustment: Adjustment) -> tuple[Floats, float]:
        # Fitting removes a share of each row's variance, its leverage: put that back.
        removed = adjustment.leverage * self._cells.expand(self._level) / self._precise.w
        scores = adjustment.influence * np.sqrt(adjustment.residual**2 + removed)[:, None]
        return scores.T @ scores, max(len(removed) - adjustment.leverage.sum(), 1)
