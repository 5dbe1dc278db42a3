"""What either method finds. Results, displays and the stored record read only this."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from phreg._arrays import Bools, Floats, Ints, unsorted
from phreg.inputs.axis import checked_points
from phreg.regression.covariance.moments import Moments
from phreg.regression.curve.intervals import Intervals
from phreg.regression.curve.slope import SlopeCurve
from phreg.regression.curve.spline import Line
from phreg.regression.curve.turns import Turn
from phreg.regression.data import RegressionData
from phreg.regression.families.base import Family, ratio_of
from phreg.regression.multiscale.evidence import Stretch
from phreg.regression.working.effects import Coefficients
from phreg.smoothing.cells import Cells
from phreg.topology import Barcode

Region = tuple[float, float]
EVERYWHERE = -np.inf, np.inf
# The verdict, by whether an upward and a downward sign were shown.
MONOTONICITY = {
    (True, False): "increasing",
    (False, True): "decreasing",
    (True, True): "non-monotone",
    (False, False): "inconclusive",
}
CONVEXITY = {
    (True, False): "convex",
    (False, True): "concave",
    (True, True): "neither",
    (False, False): "inconclusive",
}
_MOST_EXACT_POINTS = 4096
_NOT_IN_THE_PAPER = (
    "method='paper' has no band, sizes, inflections or certified barcode. Use the default method."
)


@dataclass(frozen=True, eq=False)
class Reading:
    """A verdict on slope or bend. Its sentence and its evidence are worked out on request."""

    verdict: str
    explain: Callable[[], tuple[str, list[Stretch]]]
    pvalue: float = np.nan

    @classmethod
    def of(cls, verdict: str, statement: str, stretches: list[Stretch]) -> "Reading":
        return cls(verdict, partial(_as_given, statement, stretches))

    @cached_property
    def _explained(self) -> tuple[str, list[Stretch]]:
        return self.explain()

    @property
    def statement(self) -> str:
        return self._explained[0]

    @property
    def stretches(self) -> list[Stretch]:
        return self._explained[1]


def _as_given(statement: str, stretches: list[Stretch]) -> tuple[str, list[Stretch]]:
    return statement, stretches


class Curve(NamedTuple):
    """Cells smoothed at a bandwidth. The default method places them on its kernel's `scale`."""

    bandwidth: float
    cells: Cells
    scale: Floats
    slope: SlopeCurve


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """A fitted curve. Positions are floats on ``data.axis``.

    The cells hold adjusted y, less `mean`. With no `known_curve`, it is smoothed on request.
    A relative curve's `baseline` is each row's expected events at a ratio of one.
    """

    method: ClassVar[str]
    data: RegressionData
    alpha: float
    cells: Cells
    known_curve: Curve | None
    mean: float
    coefficients: Coefficients
    baseline: Floats | None
    cov_type: str
    n_bands: int = field(default=1, kw_only=True)  # that share alpha, as all pairs' differences do

    @property
    def extent(self) -> Region:
        """The lowest and highest x."""
        return self.cells.lower[0], self.cells.upper[-1]

    @cached_property
    def curve(self) -> Curve:
        assert self.known_curve is not None
        return self.known_curve

    @property
    def bandwidth(self) -> float:
        return self.curve.bandwidth

    @property
    def slope(self) -> SlopeCurve:
        return self.curve.slope

    @property
    def family(self) -> type[Family]:
        return self.data.family

    def contrast(self, difference: Floats) -> Floats:
        """A difference on the curve's scale as it is reported: a ratio under a link."""
        return ratio_of(difference) if self.family.ratio else difference

    @property
    def slope_name(self) -> str:
        unit, scale = "level" if self.data.axis.levels else self.data.axis.unit, self.family.scale
        return "slope" + f" of the {scale}" * bool(scale) + f" per {unit}" * bool(unit)

    def coefficient_table(self, alpha: float) -> Floats:
        """One row a covariate: estimate, standard error, t, p-value and confidence limits."""
        beta = self.coefficients
        se = np.sqrt(beta.covariance.diagonal())
        moments = Moments(se, beta.df, np.zeros(len(se)))
        t, (below, above) = beta.estimate / np.maximum(se, 1e-150), moments.margins(alpha / 2)
        limits = beta.estimate - below, beta.estimate + above
        return np.column_stack((beta.estimate, se, t, moments.pvalue(beta.estimate), *limits))

    def effect(self, covariates: Floats | None, codes: list[Ints | None]) -> Floats | float:
        """What covariates and absorbed levels add to the curve. No codes give the average level."""
        effects = self.coefficients.effects
        total = effects.of(covariates)
        for levels, own in zip(effects.levels, codes, strict=True):
            total = total + (0 if own is None else np.append(levels, np.nan)[own])
        return total

    def predict(
        self,
        x: Floats,
        covariates: Floats | None,
        codes: list[Ints | None],
        exposure: Any,
        line: Line | None = None,
    ) -> Floats:
        """The mean response, or hazard ratio; NaN beyond the data or in a gap."""
        level = self.level_or_nan(x, line)
        return self.family.inverse(level + self.effect(covariates, codes)) * exposure

    def level_or_nan(self, x: Floats, line: Line | None = None) -> Floats:
        """`level`, or another `line`, where there are data."""
        inside, level = self.has_data_at(x), np.full(len(x), np.nan)
        level[inside] = (line or self.level)(x[inside])
        return level

    @property
    def own_rows(self) -> tuple[Floats, Floats | None, list[Ints | None], Any]:
        """The rows used, as `predict` takes them."""
        data = self.data
        exposure = 1 if data.exposure is None else data.exposure
        return data.x, data.covariates, [f.codes for f in data.absorbed], exposure

    def fitted(self) -> Floats:
        """`predict` at the rows used."""
        return self.family.inverse(self._own_level + self._own_effect) * self.own_rows[3]

    @cached_property
    def _own_level(self) -> Floats:
        return unsorted(self.level_or_nan(self.sorted_x), self.data.by_x[1])

    @cached_property
    def _own_effect(self) -> Floats | float:
        return self.effect(*self.own_rows[1:3])

    def residuals(self) -> Floats:
        """On the response's scale; for a Cox model, the martingale residuals."""
        return self.data.y - self.fitted() * (1 if self.baseline is None else self.baseline)

    def adjusted_y(self) -> Floats:
        """The response with all else held at its average; under a link, the working response."""
        data = self.data
        if not self.family.linked:
            return data.y - self._own_effect
        residual = self.residuals()
        mean = (data.y - residual).clip(1e-9)
        return self._own_level + residual / self.family.variance(mean)

    def has_data_at(self, x: Floats) -> Bools:
        """Mark the points at which the curve is defined."""
        return (x >= self.extent[0]) & (x <= self.extent[1])

    def level(self, x: Floats) -> Floats:
        """The curve at x; many points are interpolated between a few thousand exact ones."""
        if len(x) <= _MOST_EXACT_POINTS:
            return self._exact_level(x)
        shares = np.linspace(0, 1, _MOST_EXACT_POINTS // 2)
        by_rank = np.sort(x)[(shares * (len(x) - 1)).astype(int)]
        nodes = np.union1d(by_rank, by_rank[0] + shares * (by_rank[-1] - by_rank[0]))
        return np.interp(x, nodes, self._exact_level(nodes))

    def region(self, region: Any) -> Region:
        """Encode a region, and refuse one that holds no data."""
        x, axis, (lowest, highest) = self.data.x, self.data.axis, self.extent
        lower, upper = axis.encode_region(region)
        if region is not None and not ((x >= lower) & (x <= upper)).any():
            ends = (axis.show(end, highest - lowest) for end in (lowest, highest))
            raise ValueError(
                "The region is empty: it holds no data. Choose one that does; "
                f"{axis.name!r} runs from {' to '.join(ends)}."
            )
        # An end copied from a table may have been rounded on its way through a date.
        slack = 1e-9 * (highest - lowest) if axis.unit else 0
        return lower - slack, upper + slack

    @property
    def grid(self) -> Floats:
        """Where a table of the slope has its rows."""
        return np.unique(self.cells.x.round()) if self.data.axis.levels else self.slope.x

    @property
    def masses(self) -> Floats:
        """The ends of x that have a level of their own."""
        return np.empty(0)

    def typical_x(self, shares: Any) -> Floats:
        """Quantiles of x. A total counts as its trials, a count as its exposure, and so on."""
        data = self.data
        size = self.family.sizes(data.weights, data.exposure)
        n = len(data.x) if data.weights is None or size is not data.weights else data.weights.sum()
        if data.population is not None:
            size = data.population * (1 if data.exposure is None else data.exposure)
        nearest = ((np.asarray(shares) * (n - 1) + 0.5) / n).clip(0, 1)
        if size is None:
            return self.sorted_x[np.ceil(nearest * n).astype(int) - 1]
        return np.asarray(np.quantile(data.x, nearest, weights=size, method="inverted_cdf"))

    @property
    def sorted_x(self) -> Floats:
        return self.data.by_x[0]

    def points(self, values: Any, name: str) -> Floats:
        """Encode points, and refuse those at which the curve is not defined."""
        return checked_points(self.data.axis, values, name, self.has_data_at, self.extent)

    def point(self, value: Any, name: str) -> float:
        """Likewise for one point."""
        if np.ndim(value):
            raise ValueError(f"{name} must be one value of {self.data.axis.name!r}, not several.")
        return float(self.points(value, name)[0])

    def barcode(self, region: Region = EVERYWHERE, negate: bool = False) -> Barcode:
        """The barcode of the smoothed slope."""
        inside = self.slope.within(*region)
        if not inside.any():
            raise ValueError("The region holds too few data for a slope. Widen it.")
        birth, death, significant, *places = self._bars(inside, -1 if negate else 1, region)
        x_birth, x_death = map(self.data.axis.decode, places)
        quantity = "negated " * negate + self.slope_name
        locations = {"x_birth": x_birth, "x_death": x_death}
        return Barcode.from_bars(birth, death, significant, locations, quantity)

    @property
    def has_sizes(self) -> bool:
        """Whether `intervals` and the certified barcode can be had."""
        return False

    @cached_property
    def intervals(self) -> Intervals:
        """What intervals for the true curve rest on."""
        raise ValueError(_NOT_IN_THE_PAPER)

    def certified_barcode(self, region: Region = EVERYWHERE, negate: bool = False) -> Barcode:
        """Bars that the true slope provably has."""
        raise ValueError(_NOT_IN_THE_PAPER)

    def slope_turns(self, region: Region = EVERYWHERE) -> list[Turn]:
        """The maxima and minima of the slope."""
        raise ValueError(_NOT_IN_THE_PAPER)

    def bend(self) -> SlopeCurve:
        """The smoothed second derivative."""
        raise ValueError(_NOT_IN_THE_PAPER)

    @cached_property
    def all_turns(self) -> list[Turn]:
        return self.turns()

    def foremost_turn(self, sign: int) -> Turn | None:
        """The highest peak (sign 1) or the lowest valley, if any is shown."""
        turns = [turn for turn in self.all_turns if turn.sign == sign]
        return max(turns, key=lambda t: sign * self.level(np.array([t.location]))[0], default=None)

    def turn_signs(self, region: Region = EVERYWHERE) -> list[int]:
        """The signs of `turns`, which may be known without locating them."""
        return [turn.sign for turn in self.turns(region)]

    def turn_pvalue(self, region: Region = EVERYWHERE) -> float:
        """The least alpha that shows any turn."""
        return np.nan

    def legs(self) -> list[Stretch]:
        """The stretches of rise and fall to show."""
        return self.read_slope().stretches

    @abstractmethod
    def read_slope(self, region: Region = EVERYWHERE) -> Reading: ...

    @abstractmethod
    def read_bend(self, region: Region = EVERYWHERE) -> Reading: ...

    @abstractmethod
    def turns(self, region: Region = EVERYWHERE) -> list[Turn]: ...

    @abstractmethod
    def radius(self, method: str | None = None, bounds: Any = None) -> tuple[float, float, str]:
        """The bound on the slope's error, the barcode's confidence radius, and their method."""

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """The method's own entries for the head of the summary."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What the summary must say about the promise."""

    @abstractmethod
    def _exact_level(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _bars(self, inside: Bools, sign: int, region: Region) -> tuple[Any, ...]:
        """Birth, death, significance, and the x of birth and of death."""
