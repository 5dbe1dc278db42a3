"""Where a density lives: each column is open, bounded or circular."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr

from phreg._arrays import Bools, Floats, ReadOnlyArrays, Record, doubles
from phreg.inputs.sample import Sample
from phreg.smoothing.robust import robust_spread

# None of so many expected rows lies beyond a point with the chance 5%.
_EXPECTED_BEYOND = -np.log(0.05)
_SEAMS = 72


@dataclass(frozen=True, eq=False)
class Domain(ReadOnlyArrays):
    """Each column's limits. A `circular` one is shown between them, and cut open at its `seam`."""

    lower: Floats
    upper: Floats
    circular: Bools
    seam: Floats

    @classmethod
    def open(cls, d: int) -> Domain:
        return cls(np.full(d, -np.inf), np.full(d, np.inf), np.zeros(d, bool), np.zeros(d))

    @classmethod
    def of(cls, sample: Sample) -> Domain:
        """Take what was stated, and find the natural bounds of the other columns."""
        (lower, upper), seam = sample.bounds.T.copy(), np.zeros(len(sample.axes))
        for k, (column, period) in enumerate(zip(sample.values.T, sample.periods, strict=True)):
            if period:
                fits_as_given = (
                    np.ptp(column) <= period and not 0 <= column.min() < column.max() < period
                )
                lower[k] = column.min() if fits_as_given else 0
                upper[k], seam[k] = (
                    lower[k] + period,
                    _sparsest(column, sample.counts, lower[k], period),
                )
            elif np.isnan(lower[k]):
                is_number = sample.axes[k].unit is None
                lower[k], upper[k] = (
                    _natural(column, sample.counts) if is_number else (-np.inf, np.inf)
                )
        return cls(lower, upper, sample.periods > 0, seam)

    @property
    def is_open(self) -> bool:
        return not np.isfinite([self.lower, self.upper]).any()

    @property
    def length(self) -> Floats:
        return self.upper - self.lower

    @property
    def limits(self) -> Floats:
        """One row a column: its bounds, or the turn of the circle that starts at its seam."""
        cut = np.column_stack((self.seam, self.seam + self.length))
        return np.where(self.circular[:, None], cut, np.column_stack((self.lower, self.upper)))

    def cut(self, points: Floats) -> Floats:
        """Bring circular columns into the turn that starts at the seam."""
        return self._turned(points, self.seam)

    def shown(self, points: Floats) -> Floats:
        """Bring them between the limits."""
        return self._turned(points, self.lower)

    def holds(self, points: Floats) -> Bools:
        """Mark the points within `limits`."""
        lower, upper = self.limits.T
        return np.asarray(((points >= lower) & (points <= upper)).all(axis=1))

    def images(self, points: Floats) -> list[Floats]:
        """The points, and those that mirrors at the bounds and turns of the circles fold onto them.

        They suffice for a kernel whose standard deviation is up to a quarter of the length.
        """
        options = []
        for x, lower, upper, circular in zip(points.T, *self.limits.T, self.circular, strict=True):
            mirrors = [2 * end - x for end in (lower, upper) if np.isfinite(end)]
            options.append([x, *([x - upper + lower, x + upper - lower] if circular else mirrors)])
        return [np.column_stack(columns) for columns in product(*options)]

    def to_record(self) -> Record:
        return doubles(**vars(self))

    @classmethod
    def from_record(cls, record: Record) -> Domain:
        own = doubles(**record)
        return cls(own["lower"], own["upper"], own["circular"] > 0, own["seam"])

    def _turned(self, points: Floats, start: Floats) -> Floats:
        if not (k := self.circular).any():
            return points
        turned = points.copy()
        turned[:, k] = start[k] + (points[:, k] - start[k]) % self.length[k]
        return turned


def _sparsest(column: Floats, counts: Floats | None, start: float, period: float) -> float:
    """The place on a circle with the fewest rows around it, off any round value."""
    step, offset = period / _SEAMS, 1 / np.pi
    bins = np.floor((column - start) / step - offset + 0.5).astype(int) % _SEAMS
    apart = np.abs(
        (np.arange(_SEAMS)[:, None] - np.arange(_SEAMS) + _SEAMS / 2) % _SEAMS - _SEAMS / 2
    )
    around = np.exp(-apart / 3) @ np.bincount(bins, counts, _SEAMS)
    return float(start + (around.round(6).argmin() + offset) * step)


def _natural(column: Floats, counts: Floats | None) -> tuple[float, float]:
    """0, and 1 or 100 above it, are bounds if an unbounded estimate puts many rows beyond them.

    Not so for whole counts, whose 0 stands for a cell on both sides of it.
    """
    lowest, highest = column.min(), column.max()
    if lowest < 0:
        return -np.inf, np.inf
    n, shares = len(column) if counts is None else counts.sum(), (np.arange(200) + 0.5) / 200
    if counts is None:
        quantiles = np.sort(column)[(shares * n).astype(int)]
    else:
        order = np.argsort(column)
        quantiles = column[order][counts[order].cumsum().searchsorted(shares * n // 1, "right")]
    bandwidth = (robust_spread(quantiles) or highest - lowest) * n**-0.2

    def is_bound(end: float) -> bool:
        near = np.flatnonzero((distance := np.abs(column - end)) < 4 * bandwidth)
        beyond = ndtr(-distance[near] / bandwidth) * (1 if counts is None else counts[near])
        is_cell = distance.min() == 0 and distance[distance > 0].min() > bandwidth / 2
        return bool(beyond.sum() > _EXPECTED_BEYOND and not is_cell)

    top = 1 if highest <= 1 else 100
    return 0 if is_bound(0) else -np.inf, top if highest <= top and is_bound(top) else np.inf
