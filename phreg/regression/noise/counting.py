"""Independent noise under a link: that of the counts themselves, or more if they show more."""

import numpy as np

from phreg._arrays import Floats
from phreg.regression.noise.base import Contrasts, Pool, RowNoise, satterthwaite
from phreg.regression.prepare.adjustment import Adjustment
from phreg.regression.prepare.spent import Counts
from phreg.smoothing.cells import Cells, Rows

_POOLED_EVENTS = 50


class CountingNoise(RowNoise):
    """Studentises by the larger of the model's variance and the rows' own.

    The rows' own holds up where a window's few events are more than were expected. Overdispersed
    or weighted rows scale the model's variance by their local dispersion.
    """

    def __init__(self, rows: Rows, cells: Cells, counts: Counts) -> None:
        self.precise, self.cells = rows, cells
        squares, self.level = counts.squares, np.ones(len(cells))
        self._exact = counts.exact
        self.df = self.pooled_df = np.full(len(cells), 1e9)
        self.description = "independent"
        if not self._exact:
            kept = np.maximum(1 - counts.leverage, 0.1)
            squares, rows_needed = counts.score**2 / kept, _POOLED_EVENTS / np.mean(rows.w)
            pool = Pool(cells, max(100, rows_needed), max(12, rows_needed / 4))
            weight, self.df = pool.sum(cells.weight), cells.total(kept)
            self.level = pool.sum(cells.total(squares)) / weight
            self.description += f", dispersion {squares.sum() / cells.weight.sum():.3g}"
            self.level = np.maximum(self.level, counts.counted or 1e-9)
            self.pooled_df = weight**2 / pool.sum(cells.total(rows.w**2 / kept))
        self._inflation = counts.inflation
        self.level, squares = self.level * self._inflation, squares * self._inflation
        self.covariance, self.sandwich = (
            self.level / cells.weight,
            cells.total(squares) / cells.weight**2,
        )

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        squared = contrasts**2
        variance = np.maximum(squared @ self.covariance, squared @ self.sandwich)
        return variance, satterthwaite(squared, self.covariance, self.df, self.pooled_df)

    def coefficient_covariance(self, adjustment: Adjustment) -> tuple[Floats, float]:
        if self._exact:
            return self._inflation * adjustment.covariance_under(1 / self.precise.w), np.inf
        kept = np.maximum(1 - adjustment.leverage, 0.1)
        scores = adjustment.scores(adjustment.residual / np.sqrt(kept))
        return scores.T @ scores, kept.sum()
