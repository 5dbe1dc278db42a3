"""Noise levels from neighbouring rows, with no curve fitted."""

import numpy as np

from phreg._arrays import Floats, run_starts
from phreg.smoothing.cells import Cells, Rows

# Neighbouring pseudo-residuals share points, so each is worth about half a degree of freedom.
_PSEUDO_RESIDUAL_DF = 18 / 35
_ROWS_AT_ONCE = 1 << 14
_FEWEST_COPIED_POINTS = 20


def squared_residuals(rows: Rows) -> tuple[Floats, Floats]:
    """Estimate weight × variance for each row, with the degrees of freedom that it carries.

    Tied rows are measured against their mean, so their order is irrelevant; a lone row is
    measured against the line through its neighbours.
    """
    if not rows.has_ties():
        return _pseudo_squares(rows), np.broadcast_to(_PSEUDO_RESIDUAL_DF, len(rows))
    ties = Cells.cut(rows, run_starts(rows.x))
    count = ties.expand(ties.count)
    between = ties.expand(_pseudo_squares(Rows(ties.lower, ties.y, ties.weight)))
    if len(ties) >= _FEWEST_COPIED_POINTS and rows.is_function_of_x():
        # Rows that repeat both x and y are copies, as after a join, and not replicates.
        return between, _PSEUDO_RESIDUAL_DF / count
    free_share = np.maximum(1 - rows.w / ties.expand(ties.weight), 1e-12)
    within = rows.weighted((rows.y - ties.expand(ties.y)) ** 2) / free_share
    lone = count == 1
    return np.where(lone, between, within), np.where(lone, _PSEUDO_RESIDUAL_DF, 1 - 1 / count)


def _pseudo_squares(points: Rows) -> Floats:
    """Square each point's distance from the line through its neighbours, per unit variance."""
    squares = np.empty(len(points))
    for first in range(0, len(points) - 2, _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE + 2)
        x, y, w = points.x[part], points.y[part], points.w[part]
        right = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        left = 1 - right
        miss = left * y[:-2] + right * y[2:] - y[1:-1]
        squares[part][1:-1] = miss**2 / (left**2 / w[:-2] + right**2 / w[2:] + 1 / w[1:-1])
    squares[0], squares[-1] = squares[1], squares[-2]
    return squares
