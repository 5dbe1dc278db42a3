"""The method of Kumar and Dhar (arXiv 2310.19435), sections 3 to 5, as published."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phreg._arrays import Bools, Floats, reduce_ranges
from phreg.inputs.options import check_choice
from phreg.regression.curve.slope import SlopeCurve
from phreg.regression.curve.turns import Turn
from phreg.regression.data import RegressionData
from phreg.regression.fit import EVERYWHERE, Curve, Fit, Reading, Region
from phreg.regression.multiscale.evidence import Stretch
from phreg.regression.paper.bound import Bound
from phreg.regression.working.effects import NO_COEFFICIENTS
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.nadaraya_watson import nadaraya_watson
from phreg.topology import line_persistence

_EXACT_UP_TO = 2000
_SIGNIFICANT_LENGTH = 5 * np.sqrt(2)


class PaperOptions(NamedTuple):
    """The options of `PHRegression.fit` that belong to this method."""

    epsilon: float
    kernel: str
    truncate: bool
    thicken: bool
    neighborhood: float


def fit_paper(
    data: RegressionData, alpha: float, bandwidth: float | None, **given: Any
) -> PaperFit:
    """Solve (4.4) for the bandwidth, and take the derivative at the data."""
    rows = _sorted_rows(data)
    width = given["neighborhood"] or 0.05 * (rows.x[-1] - rows.x[0])
    options = PaperOptions(**given | {"neighborhood": width})
    if bandwidth is None:
        bound = Bound.estimate(rows.x, rows.y, len(rows), options.kernel)
        bandwidth = np.inf if bound is None else float(bound.bandwidth(options.epsilon, alpha))
        if not np.isfinite(bandwidth):
            raise ValueError("Equation (4.4) has no solution for these data. Give a bandwidth.")
    cells = Cells.of(rows, _EXACT_UP_TO)
    centred = cells.y - cells.y[0]
    slope = nadaraya_watson(
        cells.x, cells.x, centred, cells.weight, bandwidth, options.kernel, options.truncate
    )[1]
    slope[np.abs(slope) * bandwidth < 1e-14 * np.abs(cells.y).max()] = 0  # round-off
    slopes = SlopeCurve(cells.x, np.zeros(len(cells), int), slope, np.full(len(cells), np.nan))
    curve = Curve(bandwidth, cells, cells.x, slopes)
    return PaperFit(data, alpha, cells, curve, 0.0, NO_COEFFICIENTS, None, "none", options)


def _sorted_rows(data: RegressionData) -> Rows:
    x, order = data.by_x
    rows = Rows(x, data.y[order])
    # Algorithm 1 would otherwise depend on the order of tied rows.
    return Rows(x, rows.y[np.lexsort((rows.y, x))]) if rows.has_ties() else rows


@dataclass(frozen=True, eq=False)
class PaperFit(Fit):
    """The Nadaraya-Watson derivative, read by the paper's rules."""

    method = "paper"
    options: PaperOptions

    def radius(self, method: str | None = None, bounds: Any = None) -> tuple[float, float, str]:
        check_choice(method or "paper", "method", ("paper", "hoeffding"))
        if bounds is not None:
            raise ValueError("The paper's set takes its bounds from the data. Leave bounds out.")
        z = self._z(self.extent, float(np.ptp(self.slope.slope)))
        return z, 5 * z, "paper"

    @cached_property
    def _rows(self) -> Rows:
        return _sorted_rows(self.data)

    def _exact_level(self, x: Floats) -> Floats:
        return self._estimate(x)[0]

    def _estimate(self, x: Floats) -> tuple[Floats, Floats]:
        cells, kernel, truncate = self.cells, self.options.kernel, self.options.truncate
        return nadaraya_watson(x, cells.x, cells.y, cells.weight, self.bandwidth, kernel, truncate)

    def _z(self, region: Region, limit: float) -> float:
        """The constants of the bound come from the region's own rows, as in section 6.2."""
        x, y = self._rows.x, self._rows.y
        part = slice(x.searchsorted(region[0]), x.searchsorted(region[1], "right"))
        bound = Bound.estimate(x[part], y[part], len(x), self.options.kernel)
        if bound is None:
            return np.inf
        return bound.z(
            self.bandwidth, self.options.epsilon, self.alpha, limit / _SIGNIFICANT_LENGTH
        )

    def _bars(self, inside: Bools, sign: int, region: Region) -> tuple[Any, ...]:
        birth, death, *places = self._levelled_bars(inside, sign)
        z = self._z(region, birth[0] - death[0])
        return birth, death, birth - death > _SIGNIFICANT_LENGTH * z, *places

    def _levelled_bars(self, inside: Bools, sign: int) -> tuple[Floats, ...]:
        """Birth and death on levels 2ε apart, and the x of each."""
        x, slope = self.slope.x[inside], sign * self.slope.slope[inside]
        lowest = np.argmin(slope)
        least, x_least = slope[lowest], x[lowest]
        if self.options.thicken:
            x, slope = _thickened(x, slope, self.bandwidth)
        step = 2 * self.options.epsilon
        level = np.floor(slope / step)
        born, dead = line_persistence(level)
        # A component counts at a level only if it is the image of one at the level above (3.5).
        birth, death, x_death = level[born] - 1, level[dead] + 1, x[dead]
        death[0], x_death[0] = np.floor(least / step), x_least
        birth[0] = max(birth[0], death[0])
        keep = np.append(True, birth[1:] > death[1:])
        return birth[keep] * step, death[keep] * step, x[born][keep], x_death[keep]

    def _reading(self, region: Region, sign: int = 1) -> tuple[int, bool, bool]:
        """The number of significant bars, and whether the longest is above or below zero."""
        inside = self.slope.within(*region)
        if not inside.any():
            return 0, False, False
        birth, death, significant = self._bars(inside, sign, region)[:3]
        return int(significant.sum()), bool(death[0] >= 0), bool(birth[0] <= 0)

    def _whole(self, region: Region, *signs: int) -> list[Stretch]:
        lower, upper = np.clip(region, *self.extent)
        return [Stretch(sign, lower, upper, np.nan) for sign in signs]

    def read_slope(self, region: Region = EVERYWHERE) -> Reading:
        n_bars, above, below = self._reading(region)
        if not n_bars:
            return Reading.of("inconclusive", "the longest bar is not significant", [])
        if above:
            return Reading.of(
                "increasing", "the longest bar lies above zero", self._whole(region, 1)
            )
        if below:
            return Reading.of(
                "decreasing", "the longest bar lies below zero", self._whole(region, -1)
            )
        return Reading.of("non-monotone", "the longest bar spans zero", self._whole(region, 1, -1))

    def read_bend(self, region: Region = EVERYWHERE) -> Reading:
        n_bars = [self._reading(region, sign)[0] for sign in (1, -1)]
        if max(n_bars) > 1:
            reason = "the slope or its negative has several significant bars"
            return Reading.of("neither", reason, self._whole(region, 1, -1))
        if not min(n_bars):
            return Reading.of("inconclusive", "the longest bar is not significant", [])
        critical = self._critical_points(region)
        if len(critical) != 1:
            return Reading.of("inconclusive", "the rule needs exactly one critical point", [])
        if critical[0][0] > 0:
            return Reading.of("concave", "one bar each way, and a peak", self._whole(region, -1))
        return Reading.of("convex", "one bar each way, and a valley", self._whole(region, 1))

    def turns(self, region: Region = EVERYWHERE) -> list[Turn]:
        found = []
        for sign, point in self._critical_points(region):
            lower, upper = np.clip(point + self.options.neighborhood * np.array([-1, 1]), *region)
            flanks = (lower, point), (point, upper)
            if not all(self.slope.within(*flank).any() for flank in flanks):
                continue
            before, after = (self._levelled_bars(self.slope.within(*f), sign) for f in flanks)
            shorter = min(bars[0][0] - bars[1][0] for bars in (before, after))
            # Section 5.3 judges both flanks by one z.
            z = min(self._z(flank, shorter) for flank in flanks)
            if before[1][0] >= 0 >= after[0][0] and shorter > _SIGNIFICANT_LENGTH * z:
                found.append(Turn(sign, point, lower, upper, np.nan, lower, upper))
        return found

    def _critical_points(self, region: Region) -> list[tuple[int, float]]:
        """The zeros of the derivative by bisection, each with the sign just before it."""
        curve = self.slope
        inside = curve.within(*region) & (curve.slope != 0)
        x, sign = curve.x[inside], np.sign(curve.slope[inside]).astype(int)
        change = np.flatnonzero(sign[1:] != sign[:-1])
        left, right, sign = x[change], x[change + 1], sign[change]
        for _ in range(40):
            middle = (left + right) / 2
            before = sign * self._estimate(middle)[1] > 0
            left, right = np.where(before, middle, left), np.where(before, right, middle)
        return list(zip(sign.tolist(), ((left + right) / 2).tolist(), strict=True))

    def facts(self) -> dict[str, str]:
        return {"Kernel": f"{self.options.kernel}, epsilon {self.options.epsilon:g}"}

    def notes(self) -> list[str]:
        return ["The level is nominal: this method often claims shape in pure noise."]


def _thickened(x: Floats, values: Floats, radius: float) -> tuple[Floats, Floats]:
    """The function whose superlevel sets are the unions of balls in (3.4)."""
    edges = np.union1d(x - radius, x + radius)
    points = (edges[1:] + edges[:-1]) / 2
    start, stop = x.searchsorted(points - radius), x.searchsorted(points + radius, "right")
    highest = reduce_ranges(np.maximum, values, start, stop)
    return np.clip(points, x[0], x[-1]), np.where(stop > start, highest, values.min())
