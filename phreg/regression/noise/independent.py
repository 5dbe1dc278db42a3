"""Independent noise whose variance may change along x."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phreg._arrays import Floats
from phreg.regression.noise.base import Contrasts, Noise, Pool, satterthwaite
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.residuals import squared_residuals

if TYPE_CHECKING:
    from phreg.regression.covariates import Adjustment

_CEILING_SDS = 3.5


class IndependentNoise(Noise):
    """Studentises by the largest of three variances, each of which guards against one fault.

    The locally pooled one is the most precise. The window's average holds up where events are
    rare, and the rows' own (sandwich) variance holds up under outliers and abrupt changes.
    """

    cov_type = "robust"
    description = "independent"

    def __init__(self, rows: Rows, cells: Cells, n_covariates: int) -> None:
        squares, df = squared_residuals(rows)
        kept_share = 1 - n_covariates / len(rows)
        pool = Pool(cells)
        self._rows, self._cells = rows, cells
        self._own = cells.total(rows.weighted(squares)) / kept_share
        self._df = cells.total(df) * kept_share
        self._pooled_df = pool.sum(self._df)
        self._level = pool.sum(self._own) / pool.sum(cells.weight)
        # A quiet stretch is not charged for loud neighbours beyond what its own rows allow.
        near = Pool(cells, most=24)
        near_level, near_df = near.sum(self._own) / near.sum(cells.weight), near.sum(self._df)
        ceiling = near_level * np.exp(_CEILING_SDS * np.sqrt(2 / near_df))
        self._level = np.where(ceiling > 0, np.minimum(self._level, ceiling), self._level)
        self.covariance = self._level / cells.weight

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        weight, squared, footprint = self._cells.weight, contrasts**2, abs(contrasts) ** 0.25
        pooled = squared @ self.covariance
        average = squared @ (1 / weight) * (footprint @ self._own) / (footprint @ weight)
        own = squared @ (self._own / weight**2)
        df = satterthwaite(squared, self.covariance, self._df, self._pooled_df)
        return np.maximum(pooled, np.maximum(average, own)), df

    def coefficient_covariance(self, adjustment: Adjustment) -> tuple[Floats, float]:
        # Fitting removes a share of each row's variance, its leverage: put that back.
        removed = adjustment.leverage * self._cells.expand(self._level) / self._rows.w
        scores = adjustment.influence * np.sqrt(adjustment.residual**2 + removed)[:, None]
        return scores.T @ scores, max(len(self._rows) - adjustment.leverage.sum(), 1)
