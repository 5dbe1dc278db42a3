"""The smoothed curve itself."""

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Cells
from phreg.smoothing.nadaraya_watson import local_linear

_HOLE = 3.0


def smooth(cells: Cells, points: Floats, bandwidth: float) -> Floats:
    """The local-linear fit at any number of points.

    Across a hole of several bandwidths a local line swings wildly, so its edges are joined.
    """

    def fit(at: Floats) -> Floats:
        parts = np.array_split(at, len(at) // 256 + 1)
        return np.concatenate(
            [local_linear(p, cells.x, cells.weight, bandwidth)[0] @ cells.y for p in parts]
        )

    level, after = (
        fit(points),
        np.clip(cells.lower.searchsorted(points, "right"), 1, len(cells) - 1),
    )
    lower, upper = cells.upper[after - 1], cells.lower[after]
    if (hole := (upper - lower > _HOLE * bandwidth) & (points > lower) & (points < upper)).any():
        share = (points - lower)[hole] / (upper - lower)[hole]
        level[hole] = (1 - share) * fit(lower[hole]) + share * fit(upper[hole])
    return level
