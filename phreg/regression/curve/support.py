"""The stretches of x on which the curve is shown."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Bools, Floats, ReadOnlyArrays
from phreg.smoothing.cells import Cells


@dataclass(frozen=True, eq=False)
class Support(ReadOnlyArrays):
    """The stretches of x that hold data, separated by gaps."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, cells: Cells) -> Support:
        """A gap is many times the spacing around it, and no sliver of the range."""
        spacing = np.diff(cells.x)
        size = min(len(spacing), 9)
        first = np.clip(np.arange(len(spacing)) - 4, 0, len(spacing) - size)
        usual = np.sort(spacing[first[:, None] + np.arange(size)], axis=1)[:, size // 2]
        gap = cells.lower[1:] - cells.upper[:-1] > np.maximum(12.3 * usual, 0.0803 * bulk(cells))
        return cls(cells.lower[np.append(True, gap)], cells.upper[np.append(gap, True)])

    def holds(self, x: Floats) -> Bools:
        """Mark the points that lie in the support, give or take round-off."""
        slack = 1e-9 * (self.upper - self.lower).max()
        piece = self.lower.searchsorted(x + slack, "right") - 1
        return (piece >= 0) & (x <= self.upper[piece] + slack)

    def length(self, lower: float, upper: float) -> float:
        """How much of the support lies between two points."""
        return float(np.sum(np.clip(self.upper, lower, upper) - np.clip(self.lower, lower, upper)))


def bulk(cells: Cells) -> float:
    """The range of x, less any far tails."""
    quartiles = np.quantile(cells.x, [0.25, 0.75])
    return float(min(cells.upper[-1] - cells.lower[0], 6 * (quartiles[1] - quartiles[0])))
