"""Independent noise under a link: that of the counts themselves, or more if they show more."""

import numpy as np
from scipy.special import ndtri

from phreg._arrays import Floats
from phreg.regression.noise.base import Contrasts, Pool, RowNoise, satterthwaite
from phreg.regression.prepare.adjustment import Adjustment
from phreg.smoothing.cells import Cells, Rows

_OVERDISPERSION_LEVEL = 0.1
_POOLED_EVENTS = 50


class CountingNoise(RowNoise):
    """Studentises by the larger of the model's variance and the rows' own.

    The rows' own holds up where a window's few events are more than were expected. Overdispersed
    or weighted rows scale the model's variance by their local dispersion.
    """

    def __init__(self, rows: Rows, cells: Cells, adjustment: Adjustment) -> None:
        working, self.precise, self.cells = adjustment.step.working, rows, cells
        squares, self.level = working.squares, np.ones(len(cells))
        self._exact = adjustment.family.counted and not _overdispersed(adjustment)
        self.df = self.pooled_df = np.full(len(cells), 1e9)
        self.description = "independent"
        if not self._exact:
            kept = np.maximum(1 - adjustment.leverage, 0.1)
            squares, rows_needed = working.score**2 / kept, _POOLED_EVENTS / np.mean(rows.w)
            pool = Pool(cells, max(100, rows_needed), max(12, rows_needed / 4))
            weight, self.df = pool.sum(cells.weight), cells.total(kept)
            self.level = pool.sum(cells.total(squares)) / weight
            self.description += f", dispersion {squares.sum() / cells.weight.sum():.3g}"
            self.level = np.maximum(self.level, adjustment.family.counted or 1e-9)
            self.pooled_df = weight**2 / pool.sum(cells.total(rows.w**2 / kept))
        self._inflation = _incidental_inflation(adjustment)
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


def _incidental_inflation(adjustment: Adjustment) -> float:
    """Levels of T trials each inflate squared z by T / (T - 1), in all but a Poisson model."""
    working, kept = adjustment.step.working, 1.0
    trials = adjustment.family.trials if working.baseline is None else 1
    for codes in adjustment.step.sweep.nuisance.factors:
        share = working.weight / np.bincount(codes, working.weight)[codes] / trials
        kept *= 1 - np.average(share, None, working.weight)
    return 1 / max(kept, 0.1)


def _overdispersed(adjustment: Adjustment) -> bool:
    """Dean's (1992) score test: are the squared residuals more than single trials would give?"""
    working, several = adjustment.step.working, 1 - 1 / adjustment.family.trials
    if working.baseline is not None or np.max(several) <= 0:
        return False  # no row holds two events
    excess = working.score**2 - working.squares + adjustment.leverage * working.weight * several
    spread = np.sqrt(2 * np.sum(working.weight**2 * several * (1 - adjustment.leverage).clip(0)))
    free = len(excess) - len(adjustment.step.sweep.nuisance.knots) - adjustment.n_spent
    return bool(free >= 2 and excess.sum() > -ndtri(_OVERDISPERSION_LEVEL) * spread)
