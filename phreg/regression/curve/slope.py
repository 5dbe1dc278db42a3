"""The smoothed slope on a grid, with its band."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.curve.support import Support
from phreg.regression.noise.means import CellMeans
from phreg.smoothing.cells import Cells
from phreg.smoothing.nadaraya_watson import local_linear

_GRID_POINTS = 128
_MOST_GRID_POINTS = 1000
_FEWEST_NEARBY_ROWS = 3.0


@dataclass(frozen=True, eq=False)
class SlopeCurve(ReadOnlyArrays):
    """A slope on a grid. Points with different `piece` have a gap in x between them."""

    x: Floats
    piece: Ints
    slope: Floats
    half_width: Floats

    def within(self, lower: float, upper: float) -> Bools:
        """Mark the points in a region."""
        return (self.x >= lower) & (self.x <= upper)


def slope_with_band(
    means: CellMeans, support: Support, bandwidth: float, alpha: float
) -> SlopeCurve:
    """The normalised derivative, with a simultaneous band from the multiplier bootstrap."""
    cells = means.cells
    x, piece = _grid(support, cells, bandwidth)
    contrasts = local_linear(x, cells.x, cells.weight, bandwidth)[1] * bandwidth
    slope, se, df = means.estimate(contrasts)
    noise = means.standardise(contrasts) @ means.draws
    maxima = np.maximum(noise.max(axis=0), -noise.min(axis=0))
    critical = -ndtri(alpha / 2 / len(x))
    if alpha * len(maxima) >= 10:
        critical = min(critical, np.quantile(maxima, 1 - alpha, method="higher"))
    half_width = -stdtrit(df, ndtr(-critical)) * se
    return SlopeCurve(x, piece, slope / bandwidth, half_width / bandwidth)


def _grid(support: Support, cells: Cells, bandwidth: float) -> tuple[Floats, Ints]:
    """Evenly spaced points with enough rows nearby, and the piece that each belongs to."""
    width = support.upper - support.lower
    count = np.clip(2 * width.sum() / bandwidth, _GRID_POINTS, _MOST_GRID_POINTS)
    sizes = np.round(count * width / width.sum()).astype(int) + 1
    x = np.concatenate(
        [np.linspace(*ends) for ends in zip(support.lower, support.upper, sizes, strict=True)]
    )
    piece = np.repeat(np.arange(len(sizes)), sizes)
    nearness = np.exp(-np.minimum(((x[:, None] - cells.x) / bandwidth) ** 2, 99) / 2)
    nearby = nearness @ cells.count
    keep = nearby >= min(_FEWEST_NEARBY_ROWS, np.median(nearby) / 2)
    keep &= (nearness > 1e-9).sum(axis=1) > 1
    if not keep.any():
        raise ValueError("The bandwidth is too small to reach two distinct x. Use a larger one.")
    return x[keep], (piece + np.cumsum(~keep))[keep]
