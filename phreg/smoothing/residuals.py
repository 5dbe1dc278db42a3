"""Noise levels from neighbouring rows, with no curve fitted."""

from typing import NamedTuple

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Rows

# Neighbouring pseudo-residuals share points, so each is worth about half a degree of freedom.
_PSEUDO_RESIDUAL_DF = 18 / 35
_ROWS_AT_ONCE = 1 << 14


class Squares(NamedTuple):
    """For each row: an estimate of weight × variance, and the degrees of freedom it carries.

    `precision` is the factor that turned the raw squared residual into that estimate.
    """

    squares: Floats
    df: Floats
    precision: Floats


def squared_residuals(rows: Rows) -> Squares:
    """Measure tied rows against their mean, and lone rows against their neighbours' line.

    Neither depends on the order of the rows.
    """
    if not rows.has_ties():
        squares, precision = _pseudo_squares(rows)
        return Squares(squares, np.broadcast_to(_PSEUDO_RESIDUAL_DF, len(rows)), precision)
    ties = rows.ties()
    count = ties.expand(ties.count)
    squares, precision = map(ties.expand, _pseudo_squares(Rows(ties.lower, ties.y, ties.weight)))
    tied = count > 1
    free_share = np.maximum(1 - rows.w / ties.expand(ties.weight), 1e-12)
    np.divide(rows.w, free_share, out=precision, where=tied)
    np.multiply((rows.y - ties.expand(ties.y)) ** 2, precision, out=squares, where=tied)
    return Squares(squares, np.where(tied, 1 - 1 / count, _PSEUDO_RESIDUAL_DF), precision)


def _pseudo_squares(points: Rows) -> tuple[Floats, Floats]:
    """Square each point's distance from the line through its neighbours, per unit variance."""
    squares, precision = np.empty(len(points)), np.empty(len(points))
    for first in range(0, len(points) - 2, _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE + 2)
        x, y, w = points.x[part], points.y[part], points.w[part]
        right = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        left = 1 - right
        miss = left * y[:-2] + right * y[2:] - y[1:-1]
        precision[part][1:-1] = 1 / (left**2 / w[:-2] + right**2 / w[2:] + 1 / w[1:-1])
        squares[part][1:-1] = miss**2 * precision[part][1:-1]
    for values in (squares, precision):
        values[0], values[-1] = values[1], values[-2]
    # An end row has no line to be measured against, so a wild one must show against its neighbour.
    for end, inner in ((0, 1), (-1, -2)):
        step = (points.y[end] - points.y[inner]) ** 2 / (1 / points.w[end] + 1 / points.w[inner])
        squares[end] = max(squares[end], step)
    return squares, precision
