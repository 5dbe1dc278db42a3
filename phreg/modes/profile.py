"""One column's cumulative mass, with each tied value spread over its rounding cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats, sorted_set
from phreg.smoothing.tally import Tally
from phreg.smoothing.ties import heaping_period, rounding_cells

_KNOTS_PER_FOURTH_ROOT = 32
_CHANCE_TIES = 1e-5  # of the values: ties this small lie far within a knot's rows
_KERNEL_EDGES = np.linspace(-4, 4, 97)


@dataclass(frozen=True, eq=False)
class Profile:
    """The mass and variance up to each rising `x`. Between them both grow evenly.

    `step` is the rounding step of a typical row, and 0 if that has no tie.
    """

    x: Floats
    mass: Floats
    variance: Floats
    step: float

    @classmethod
    def of(cls, tally: Tally) -> Profile:
        values, tied = tally.values[:, 0], tally.count > 1
        if tally.count.max() <= max(1, _CHANCE_TIES * len(values)):
            totals = (own.cumsum() - own / 2 for own in (tally.mass, tally.variance))
            return cls(values, next(totals), next(totals), 0.0)
        lower, width = rounding_cells(values, tally.count)
        step = 0.0
        if tally.count @ tied > tally.count.sum() / 2:
            step = float(np.quantile(width * tied, 0.5, weights=tally.count, method="inverted_cdf"))
        if period := heaping_period(values, tally.count):
            return cls._heaped(tally, period, max(step, period))
        # A tied value has a knot at each end of its cell, and a lone one a knot at itself.
        at = np.flatnonzero(tied)
        x = np.insert(np.where(tied, lower + width, values), at, lower[at])
        mass, variance = (
            np.insert(total - own / 2 * ~tied, at, total[at] - own[at])
            for own, total in ((own, own.cumsum()) for own in (tally.mass, tally.variance))
        )
        apart = np.r_[True, np.diff(x) > 1e-9 * width.min()]
        return cls(x[apart], mass[apart], variance[apart], step)

    @classmethod
    def _heaped(cls, tally: Tally, period: float, step: float) -> Profile:
        """Rounding every value to the heaps levels them. One halfway goes half to each side."""
        values, origin = tally.values[:, 0], tally.values[tally.count.argmax(), 0]
        place = (values - origin) / period
        edges = np.unique(np.unique(np.round(place))[:, None] + [-1.5, -0.5, 0.5, 1.5])
        reached = place.searchsorted(edges + np.array([[-1e-3], [1e-3]]))
        mass, variance = (
            np.r_[0, own.cumsum()][reached].mean(axis=0) for own in (tally.mass, tally.variance)
        )
        return cls(origin + period * edges, mass, variance, step)

    def mirrored(self) -> Profile:
        """The profile of the negated values."""
        mass, variance = (own[-1] + own[0] - own[::-1] for own in (self.mass, self.variance))
        return Profile(-self.x[::-1], mass, variance, self.step)

    def repeated(self, period: float, tally: Tally, turns: range) -> Profile:
        """Several turns of a circle, end to end."""
        x, mass, variance = (
            np.concatenate([own + k * total for k in turns])
            for own, total in (
                (self.x, period),
                (self.mass, tally.size),
                (self.variance, tally.variance.sum()),
            )
        )
        # The cells at the two ends of a turn may overlap.
        apart = x > np.maximum.accumulate(np.r_[-np.inf, x[:-1]]) + 1e-9 * period
        return Profile(x[apart], mass[apart], variance[apart], self.step)

    def thinned(self, detail: int = 1) -> Profile:
        """Knots evenly spaced in mass and in x, beside the widest gaps, and near either end."""
        size = int(detail * _KNOTS_PER_FOURTH_ROOT * self.mass[-1] ** 0.25)
        if (n := len(self.x)) <= size:
            return self
        widest = np.argpartition(np.diff(self.x), -(size // 16))[-(size // 16) :]
        ends = 2 ** np.arange(int(np.log2(n / size)) + 1)
        picked = np.r_[
            self.mass.searchsorted(np.linspace(self.mass[0], self.mass[-1], size)),
            self.x.searchsorted(np.linspace(self.x[0], self.x[-1], size // 8)),
            widest, widest + 1, ends, n - 1 - ends,
        ]  # fmt: skip
        picked = sorted_set(picked.clip(max=n - 1))
        return Profile(self.x[picked], self.mass[picked], self.variance[picked], self.step)

    def smoothed(self, x: Floats, bandwidth: Floats, bounds: Floats, power: int = 1) -> Floats:
        """Mass per unit of x under a Gaussian kernel, mirrored at bounds; or its variance (2)."""
        t = x[:, None] + bandwidth[:, None] * _KERNEL_EDGES
        kernel = np.exp(-(((_KERNEL_EDGES[1:] + _KERNEL_EDGES[:-1]) / 2) ** 2) / 2)
        kernel = kernel / kernel.sum() / np.diff(t)
        own = self.mass if power == 1 else self.variance
        reached = np.interp(t, self.x, own)
        for end in bounds[np.isfinite(bounds)]:
            reached -= np.interp(2 * end - t, self.x, own)
        return np.vecdot(np.diff(reached), kernel**power)
