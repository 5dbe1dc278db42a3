"""What either method finds. Results, displays and the stored record read only this."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from phreg._arrays import Bools, Floats
from phreg.inputs.regression import RegressionData
from phreg.regression.curve.slope import SlopeCurve
from phreg.regression.curve.turns import Turn
from phreg.regression.multiscale.evidence import Stretch
from phreg.regression.prepare.covariates import Coefficients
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


class Reading(NamedTuple):
    """A verdict on slope or bend, in a word and in a sentence, with its evidence."""

    verdict: str
    statement: str
    stretches: list[Stretch]
    pvalue: float = np.nan


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """A fitted curve. Positions are floats on ``data.axis``."""

    method: ClassVar[str]
    data: RegressionData
    alpha: float
    bandwidth: float
    curve_cells: Cells
    slope: SlopeCurve
    coefficients: Coefficients
    cov_type: str

    @property
    def extent(self) -> Region:
        """The lowest and highest x."""
        return self.curve_cells.lower[0], self.curve_cells.upper[-1]

    @property
    def adjusted_y(self) -> Floats:
        """The response with the covariates held at their means."""
        return self.data.y - self.coefficients.effect(self.data.covariates)

    @property
    def slope_name(self) -> str:
        unit = self.data.axis.unit
        return f"slope per {unit}" if unit else "slope"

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
