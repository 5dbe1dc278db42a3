"""Weights that overstate precision, as those of overdispersed rates do."""

import numpy as np

from phreg.regression.noise.base import Pool
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.residuals import squared_residuals

_FLOORS = (0, *np.geomspace(0.03, 30, 7))


def with_real_precision(rows: Rows, cells: Cells) -> Rows:
    """Reweight the rows by 1 / (1 / weight + floor), for the noise models alone.

    The floor is the one that makes the residuals likeliest: zero for true precisions.
    """
    if rows.weight is None or np.ptp(rows.weight) == 0:
        return rows
    pool, typical = Pool(cells), np.median(rows.weight)

    def reweighted(floor: float) -> Rows:
        return Rows(rows.x, rows.y, 1 / (1 / rows.w + floor / typical))

    def deviance(floor: float) -> float:
        squares, df, precision = squared_residuals(reweighted(floor))
        level = pool.sum(cells.total(squares)) / pool.sum(cells.count * 1.0) + 1e-300
        return float(cells.total(df) @ np.log(level) - df @ np.log(precision))

    return reweighted(min(_FLOORS, key=deviance))
