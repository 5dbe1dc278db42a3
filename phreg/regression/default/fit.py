"""The fit of the default method, and how it is read."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from phreg._arrays import Bools, Floats
from phreg._language import spelled
from phreg.inputs.options import check_choice
from phreg.regression.covariance.moments import Covariance
from phreg.regression.curve.bandwidth import choose_bandwidth
from phreg.regression.curve.intervals import Intervals
from phreg.regression.curve.level import Smoother
from phreg.regression.curve.location import WIDENING
from phreg.regression.curve.separation import NO_SEPARATION, Separation
from phreg.regression.curve.slope import SlopeCurve, slope_with_band
from phreg.regression.curve.spline import Line
from phreg.regression.curve.support import Support
from phreg.regression.curve.turns import Turn, turns
from phreg.regression.fit import CONVEXITY, EVERYWHERE, MONOTONICITY, Curve, Fit, Reading, Region
from phreg.regression.multiscale import evidence
from phreg.regression.multiscale.barcode import CertifiedBarcode
from phreg.regression.multiscale.certified import WindowSlopes, certified_bars
from phreg.regression.multiscale.claims import Claims
from phreg.report.text import show_level, state_pvalue
from phreg.topology import Barcode, line_persistence

_SLOPE_WORDS = {1: ("rises", "rise"), -1: ("falls", "fall")}
_BEND_WORDS = {1: ("bends up", "upward bend"), -1: ("bends down", "downward bend")}


def smooth(smoother: Smoother, covariance: Covariance, alpha: float) -> Curve:
    """The curve that a smoother gives."""
    slope = slope_with_band(smoother, covariance, alpha)
    return Curve(smoother.bandwidth, smoother.cells, smoother.scale, slope)


@dataclass(frozen=True, eq=False)
class MultiscaleFit(Fit):
    """The claims about windows of `cells`, and a curve.

    `if_independent` is the verdict on slope that independent rows would give, if it differs. A
    `relative` curve has no level of its own. A difference between groups has no `window_slopes`.
    A saved fit knows the bandwidth that the data chose, its turns and any drawn line.
    """

    method = "multiscale"
    noise: str
    support: Support
    scale: Floats
    widest_step: float
    slopes: Claims
    bends: Claims
    covariance: Covariance
    window_slopes: WindowSlopes | None
    relative: bool
    if_independent: str = ""
    separation: Separation = NO_SEPARATION
    known_bandwidth: float | None = None
    known_turns: list[Turn] | None = None
    known_line: Line | None = None
    is_difference: bool = False

    @property
    def has_sizes(self) -> bool:
        return True

    @cached_property
    def intervals(self) -> Intervals:
        kernel = Smoother(self.cells, self.support, np.inf, self.scale, self.widest_step)
        bandwidth = self.known_bandwidth or choose_bandwidth(kernel, self.covariance)
        smoother = replace(kernel, bandwidth=bandwidth)
        return Intervals(
            smoother, self.covariance, self.relative, self.separation, self.is_difference
        )

    @property
    def bandwidth(self) -> float:
        return self.smoother.bandwidth

    @cached_property
    def curve(self) -> Curve:
        return self.known_curve or smooth(
            self.intervals.smoother, self.intervals.covariance, self.alpha
        )

    @cached_property
    def smoother(self) -> Smoother:
        if self.known_curve is None:
            return self.intervals.smoother
        bandwidth, cells, scale, _ = self.known_curve
        return Smoother(cells, self.support, bandwidth, scale, self.widest_step)

    def radius(self, method: str | None = None, bounds: Any = None) -> tuple[float, float, str]:
        method = "bootstrap" if method is None else method
        check_choice(method, "method", ("bootstrap", "hoeffding"))
        if method == "hoeffding":
            z = self._hoeffding_radius(bounds)
        elif bounds is None:
            z = float(self.slope.half_width.max())
        else:
            raise ValueError("The bootstrap does not use bounds. Add method='hoeffding'.")
        return z, z, method

    def _hoeffding_radius(self, bounds: Any) -> float:
        data, cells, grid = self.data, self.curve.cells, self.slope.x
        plain = data.covariates is None and not data.absorbed and not self.family.linked
        if self.cov_type != "robust" or not plain:
            raise ValueError(
                "Hoeffding's bound needs independent rows, and no covariates or link. Use the "
                "bootstrap set, or refit with cov_type='robust' if the rows are independent."
            )
        if np.shape(bounds) != (2,) or not bounds[0] <= data.y.min() <= data.y.max() <= bounds[1]:
            pair = spelled("({}, {})", "c({}, {})").format
            raise ValueError(
                f"method='hoeffding' needs bounds={pair('lo', 'hi')} that {data.response!r} cannot "
                f"pass, such as {pair(0, 1)} for a proportion. "
                f"It runs from {data.y.min():g} to {data.y.max():g}."
            )
        weight = (
            np.ones(len(data.y)) if data.weights is None else data.weights / data.weights.mean()
        )
        squares = np.bincount(cells.lower.searchsorted(data.x, "right") - 1, weight**2)
        slope = self.smoother.weights(grid)[1]
        norm = np.sqrt((slope**2 @ (squares / cells.weight**2)).max())
        return float(
            (bounds[1] - bounds[0]) * norm * np.sqrt(np.log(2 * len(grid) / self.alpha) / 2)
        )

    @property
    def masses(self) -> Floats:
        return self.support.masses

    def has_data_at(self, x: Floats) -> Bools:
        return self.support.holds(x)

    @cached_property
    def line(self) -> Line | None:
        """The drawn curve, unless that is the kernel's."""
        if self.known_curve is not None or self.known_line is not None:
            return self.known_line
        line = self.intervals.line
        if self.data.is_binary:
            return line._replace(heights=line.heights.clip(-self.mean, 1 - self.mean))
        return line

    def level(self, x: Floats) -> Floats:
        return super().level(x) if self.line is None else self.mean + self.line(x)

    def _exact_level(self, x: Floats) -> Floats:
        return self.mean + self.smoother.level(x)

    def read_slope(self, region: Region = EVERYWHERE) -> Reading:
        return self._read(self.slopes, region, MONOTONICITY, _SLOPE_WORDS)

    def read_bend(self, region: Region = EVERYWHERE) -> Reading:
        if self.data.axis.levels:
            return Reading.of("inconclusive", "not tested, as the levels have no known spacing", [])
        return self._read(self.bends, region, CONVEXITY, _BEND_WORDS)

    def _read(
        self,
        claims: Claims,
        region: Region,
        verdicts: dict[tuple[bool, bool], str],
        words: dict[int, tuple[str, str]],
    ) -> Reading:
        claims = evidence.within(claims, self.cells, *region)
        pvalue = claims.pvalue.min(initial=1)
        claims = claims.where(claims.pvalue <= self.alpha)
        verdict = verdicts[1 in claims.sign, -1 in claims.sign]
        return Reading(verdict, partial(self._explain, claims, words), float(pvalue))

    def _explain(
        self, claims: Claims, words: dict[int, tuple[str, str]]
    ) -> tuple[str, list[evidence.Stretch]]:
        found = evidence.stretches(claims, self.cells)
        by_sign = {sign: [s for s in found if s.sign == sign] for sign in words}
        shown = [
            f"{words[sign][0]} significantly "
            f"({state_pvalue(claims.pvalue[claims.sign == sign].min())})"
            for sign, own in by_sign.items()
            if own
        ]
        absent = " or ".join(words[sign][1] for sign, own in by_sign.items() if not own)
        return "; ".join(shown + [f"no significant {absent}"] * bool(absent)), found

    def _shown(self, claims: Claims, region: Region = EVERYWHERE) -> Claims:
        return evidence.within(claims.where(claims.pvalue <= self.alpha), self.cells, *region)

    def turn_signs(self, region: Region = EVERYWHERE) -> list[int]:
        if self.known_turns is not None:
            return super().turn_signs(region)
        claims = self._shown(self.slopes, region)
        return claims.sign[evidence.longest_chain(claims)[:-1]].tolist()

    def turn_pvalue(self, region: Region = EVERYWHERE) -> float:
        claims = evidence.within(self.slopes, self.cells, *region)
        return float(min(evidence.chain_levels(claims, 2)[1].min(), 1))

    def turns(self, region: Region = EVERYWHERE) -> list[Turn]:
        whole = region[0] <= self.extent[0] and region[1] >= self.extent[1]
        if whole and self.known_turns is not None:
            return self.known_turns
        return turns(self._shown(self.slopes, region), self.intervals, 1, self.alpha)

    def slope_turns(self, region: Region = EVERYWHERE) -> list[Turn]:
        return turns(self._shown(self.bends, region), self.intervals, 2, self.alpha)

    def legs(self) -> list[evidence.Stretch]:
        places = [turn.location for turn in self.all_turns]
        return evidence.legs(self._shown(self.slopes), self.cells, places)

    def bend(self) -> SlopeCurve:
        self.data.axis.need_spacing("A second derivative")
        smoother = replace(self.intervals.smoother, bandwidth=WIDENING * self.bandwidth)
        return slope_with_band(smoother, self.intervals.covariance, self.alpha, order=2)

    def certified_barcode(self, region: Region = EVERYWHERE, negate: bool = False) -> Barcode:
        is_usual = region == EVERYWHERE and not negate
        return self._usual_barcode if is_usual else self._certified(region, negate)

    @cached_property
    def _usual_barcode(self) -> Barcode:
        return self._certified(EVERYWHERE, False)

    def _certified(self, region: Region, negate: bool) -> Barcode:
        windows, cells, sign = self.window_slopes, self.cells, -1 if negate else 1
        assert windows is not None
        inside = (cells.lower[windows.first] >= region[0]) & (
            cells.upper[windows.last] <= region[1]
        )
        bars = certified_bars(windows.reaches(self._shown(self.slopes), self.alpha, inside), sign)
        places, values = {}, []
        for name, ends in zip(("birth", "death"), zip(*bars, strict=True), strict=True):
            first, last = np.array([(end.first, end.last) for end in ends]).T
            places[f"x_{name}"] = np.where(first < 0, np.nan, cells.x[(first + last) // 2])
            places[f"{name}_lower"] = np.where(first < 0, np.nan, cells.lower[first])
            places[f"{name}_upper"] = np.where(first < 0, np.nan, cells.upper[last])
            values.append(sign * np.array([end.value for end in ends]) + 0.0)
        names = sorted(places, key=lambda name: not name.startswith("x_"))
        locations = {name: self.data.axis.decode(places[name]) for name in names}
        (birth, death), quantity = values, "negated " * negate + self.slope_name
        barcode = CertifiedBarcode.from_bars(birth, death, birth >= death, locations, quantity)
        return replace(barcode, _sign=sign)

    def _bars(self, inside: Bools, sign: int, region: Region) -> tuple[Any, ...]:
        curve = self.slope
        x, slope, margin = curve.x[inside], sign * curve.slope[inside], curve.half_width[inside]
        birth, death = line_persistence(slope)
        keep = slope[birth] - slope[death] > 1e-9 * np.abs(slope).max()  # else only round-off
        keep[0] = True
        birth, death = birth[keep], death[keep]
        significant = slope[birth] - margin[birth] > slope[death] + margin[death]
        return slope[birth], slope[death], significant, x[birth], x[death]

    def facts(self) -> dict[str, str]:
        data = self.data
        weighted = ", weighted" * (data.weights is not None and data.weighting == "relative")
        weighted *= data.sampling is None
        return {"Noise": self.noise + weighted}

    def notes(self) -> list[str]:
        notes = [
            f"Each finding holds somewhere between its ends; with {show_level(self.alpha)} "
            "confidence none about slope is false, nor any about bends. What is not shown may "
            "still be there."
        ]
        if self.cov_type == "serial":
            notes.append("Waves that the serially correlated noise could make are not counted.")
        if self.if_independent:
            notes.append(
                f"With independent rows the curve would be {self.if_independent}: if you know "
                "that they are, use cov_type='robust'."
            )
        return notes
