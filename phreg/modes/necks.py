"""Whether a valley is lower than its peaks, or only narrower.

A coarse kernel or a projection thins the rows wherever their support narrows, as at the base of a
horseshoe. So each place is measured again: its rows, over the volume that they fill.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from phreg._arrays import Floats
from phreg.smoothing.tally import Points

# These are set by benchmarks/modes.py. Lengths are in the kernel's standard deviations.
FEWEST_IN_A_SLICE, _MOST_IN_A_SLICE, _NEIGHBOUR = 12, 160, 10
_HALF_LENGTH, _REACH = 1.1, 5
_MOST_SLICES = 100  # bounds the time
_BOTH_PEAKS = 2  # times alpha for each, as a flat neck must fall short of two


class Section(NamedTuple):
    """The `rows` in a cylinder, in order along its axis, which is their first column.

    Those in the `middle` of it are counted. All may show its breadth.
    """

    rows: Points
    middle: slice

    @classmethod
    def around(
        cls, points: Points, place: Floats, sigma: Floats, periods: Floats, axis: int | None = None
    ) -> Section:
        """As large as a kernel. It lies along a column, or else the way that its rows run."""
        near, offsets = np.arange(len(points.mass)), list[Floats]()
        for column, centre, unit, period in zip(
            points.values.T, place, sigma, periods, strict=True
        ):
            offset = (column[near] if offsets else column) - centre
            offset = offset - period * np.round(offset / period) if period else offset
            kept = np.flatnonzero(np.abs(offset) < _REACH * unit)
            near, offsets = near[kept], [*(own[kept] for own in offsets), offset[kept] / unit]
        turned, d = np.transpose(offsets), len(offsets)
        if axis is None:
            weight = np.exp(-np.vecdot(turned, turned) / 4)
            turned = turned @ np.linalg.eigh((turned.T * weight) @ turned)[1][:, ::-1]
        else:
            turned = np.roll(turned, -axis, 1)
        # A ball with this squared radius has the kernel's variance.
        inside = np.flatnonzero(np.vecdot(turned[:, 1:], turned[:, 1:]) < d + 2)
        inside = inside[np.argsort(turned[inside, 0])]
        rows = points.take(near[inside])._replace(values=turned[inside])
        return cls(rows, slice(*rows.values[:, 0].searchsorted([-_HALF_LENGTH, _HALF_LENGTH])))

    def mass(self) -> tuple[float, float]:
        """The middle's mass and its relative variance, with one row more, as it may hold none."""
        rows, middle = self
        row = rows.variance.sum() / rows.mass.sum()
        mass = rows.mass[middle].sum() + row
        return mass, (rows.variance[middle].sum() + row**2) / mass**2

    def breadth(self, size: int) -> tuple[float, float]:
        """The middle's mean volume across the axis, but for a factor; and its relative variance.

        Each slice of `size` rows is sheared and scaled until it is round. The distances to its
        rows' neighbours then tell how much of that it fills, as they would its entropy.
        """
        values, first, stop = self.rows.values, self.middle.start, self.middle.stop
        n, d = len(values), values.shape[1] - 1
        edges = np.linspace(first, stop, np.clip(round((stop - first) / size), 1, _MOST_SLICES) + 1)
        starts = ((edges[1:] + edges[:-1] - size) / 2).astype(int).clip(0, n - size)
        slices = values[starts[:, None] + np.arange(size)]
        white, roots = np.linalg.qr(slices - slices.mean(axis=1, keepdims=True))
        across = white[..., 1:]
        norms = np.vecdot(across, across)
        squares = norms[:, None] + norms[..., None] - 2 * across @ across.mT
        distances = np.sqrt(np.partition(squares, _NEIGHBOUR)[..., _NEIGHBOUR].clip(1e-30))
        deviations = np.abs(roots.diagonal(0, 1, 2)[:, 1:]) / np.sqrt(size - 1)
        volumes = deviations.prod(axis=1) * np.exp(d * np.log(distances).mean(axis=1)) + 1e-100
        ends = np.r_[-_HALF_LENGTH, values[edges[1:-1].astype(int), 0], _HALF_LENGTH]
        shares = np.diff(ends) / np.ptp(ends)
        # A row gives a log deviation the variance 1/2 if normal, and 1/5 if it fills the cylinder.
        variance = np.interp(shares @ deviations**2, [0, 1], [1 / 2, 1 / 5]).sum() / (size - d - 1)
        return shares @ volumes, shares @ shares * variance


class Neck(NamedTuple):
    """The p-value that a valley is as dense as either peak, and how many times narrower it is.

    With too few rows to measure, the p-value is NaN: that vetoes no bar, and proves no projection.
    """

    pvalue: float
    narrowing: float

    @classmethod
    def of(cls, valley: Section, peaks: list[Section], misfit: float) -> Neck:
        """Cylinders that are large for the shape `misfit` it, by about that share of a volume."""
        available = min(len(own.rows.mass) for own in (valley, *peaks))
        if available <= _NEIGHBOUR:
            return cls(np.nan, 1)
        held = valley.middle.stop - valley.middle.start
        n_slices = max(held // np.clip(held // 4, FEWEST_IN_A_SLICE, _MOST_IN_A_SLICE), 1)
        size = min(max(int(held / n_slices), FEWEST_IN_A_SLICE), available)
        (count, count_error), (breadth, breadth_error) = valley.mass(), valley.breadth(size)
        mass, mass_error, own, own_error = np.transpose([p.mass() + p.breadth(size) for p in peaks])
        noise = np.exp(np.sqrt(own_error + breadth_error))
        # A neck that clearly narrows may go on narrowing between its rows, or change its profile.
        narrowing = np.maximum(own / breadth / noise, 1)
        allowance = np.sqrt(narrowing) * np.clip(size / (held + 1), 1, narrowing)
        # One that seems to widen may be two that the cylinder cannot tell apart.
        ratio = mass / count / np.maximum(own / breadth, 1 / noise) / allowance
        error = mass_error + own_error + breadth_error + misfit**2
        pvalue = fdtrc(2 / count_error, 2 / error, ratio).max() / _BOTH_PEAKS
        return cls(pvalue, max(own.mean() / breadth, 1))
