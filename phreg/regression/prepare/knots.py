"""Where the broken line in x, which stands in for the curve beside the covariates, may bend."""

import numpy as np

from phreg._arrays import Floats, run_starts
from phreg.smoothing.cells import Cells, Rows

FEWEST_PER_BLOCK = 8
_MOST_BLOCKS, _MOST_BLOCKS_UNDER_A_LINK = 400, 100
_TAIL_EVENTS = 6


def knots_by_rows(rows: Rows, covariates: Floats) -> Floats:
    """After every √n rows or so, so that nothing that a curve could explain reaches β."""
    units = rows
    if rows.has_ties() and any(Rows(rows.x, z).is_function_of_x() for z in covariates.T):
        units = rows.merge_ties()  # such a covariate varies only between distinct x
    size = int(np.clip(len(units) / max(FEWEST_PER_BLOCK, np.sqrt(len(units))), 1, _MOST_BLOCKS))
    starts = [0]
    for start in Cells.of(units, size, widest=2 * (rows.x[-1] - rows.x[0]) / size).start:
        if min(start - starts[-1], len(units) - start) >= FEWEST_PER_BLOCK // 2:
            starts.append(start)
    return np.union1d(units.x[starts], rows.x[-1:])


def knots_by_events(x: Floats, events: Floats) -> Floats:
    """After every 2√n of n events, so that no stretch is empty; alike for rows and their totals."""
    starts = run_starts(x)
    if len(starts) < FEWEST_PER_BLOCK:
        return x[starts]
    reached = np.cumsum(np.add.reduceat(events, starts))
    total = reached[-1]
    most = min(len(starts) / 3, 2 * np.sqrt(len(starts)), _MOST_BLOCKS_UNDER_A_LINK)
    size = int(np.clip(np.sqrt(total) / 2, 2, most))
    marks = np.arange(1, size) * total / size
    if size > 12 and total / size > 4 * _TAIL_EVENTS:  # a long tail of x must not tilt the ends
        marks = np.r_[marks, _TAIL_EVENTS, total - _TAIL_EVENTS]
    return np.union1d(x[starts][reached.searchsorted(marks * (1 - 1e-9))], x[[0, -1]])
