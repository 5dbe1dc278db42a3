"""Reading the fit of the default method."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from phreg._arrays import Bools, Floats
from phreg.inputs.options import check_choice
from phreg.regression import evidence
from phreg.regression.curve import SlopeCurve, smooth
from phreg.regression.multiscale import MultiscaleFit
from phreg.regression.results import PHRegressionResults, Reading, Region
from phreg.regression.signs import SMALLEST_PVALUE, Claims
from phreg.regression.verdicts import CONVEXITY, MONOTONICITY, ConfidenceSet
from phreg.report.text import counted, show_level, state_pvalue
from phreg.smoothing.nadaraya_watson import local_linear
from phreg.topology import line_persistence

_SLOPE_WORDS = {1: ("rises", "rise"), -1: ("falls", "fall")}
_BEND_WORDS = {1: ("bends up", "upward bend"), -1: ("bends down", "downward bend")}


@dataclass(frozen=True, eq=False, repr=False)
class MultiscaleResults(PHRegressionResults):
    """The result of ``fit(method="multiscale")``; see `PHRegressionResults`."""

    method = "multiscale"
    _fit: MultiscaleFit

    @property
    def cov_type(self) -> str:
        return self._fit.cov_type

    def conf_set(self, method: str | None = None, *, bounds: Any = None) -> ConfidenceSet:
        method = "bootstrap" if method is None else method
        check_choice(method, "method", ("bootstrap", "hoeffding"))
        if method == "hoeffding":
            z = self._hoeffding_radius(bounds)
        elif bounds is None:
            z = float(self._curve.half_width.max())
        else:
            raise ValueError("The bootstrap does not use bounds. Add method='hoeffding'.")
        return ConfidenceSet(z, z, self.alpha, method, self.barcode())

    def _hoeffding_radius(self, bounds: Any) -> float:
        data, cells, grid = self._data, self._fit.curve_cells, self._curve.x
        if self.cov_type != "robust" or data.covariates is not None:
            raise ValueError(
                "Hoeffding's bound needs independent rows and no covariates. Use the bootstrap "
                "set, or refit with cov_type='robust' if the rows are independent."
            )
        if np.shape(bounds) != (2,) or not bounds[0] <= data.y.min() <= data.y.max() <= bounds[1]:
            raise ValueError(
                f"method='hoeffding' needs bounds=(lo, hi) that {data.response!r} cannot pass, "
                f"such as (0, 1) for a proportion. "
                f"It runs from {data.y.min():g} to {data.y.max():g}."
            )
        weight = np.ones(self.nobs) if data.weights is None else data.weights / data.weights.mean()
        squares = np.bincount(cells.lower.searchsorted(data.x, "right") - 1, weight**2)
        slope = local_linear(grid, cells.x, cells.weight, self._bandwidth)[1]
        norm = np.sqrt((slope**2 @ (squares / cells.weight**2)).max())
        return float(
            (bounds[1] - bounds[0]) * norm * np.sqrt(np.log(2 * len(grid) / self.alpha) / 2)
        )

    @property
    def _range(self) -> Region:
        return self._fit.cells.lower[0], self._fit.cells.upper[-1]

    @property
    def _curve(self) -> SlopeCurve:
        return self._fit.curve

    def _has_data_at(self, x: Floats) -> Bools:
        return self._fit.ground.holds(x)

    def _smooth(self, x: Floats) -> Floats:
        return self._fit.level + smooth(self._fit.curve_cells, x, self._bandwidth)

    def _effect(self, covariates: Floats | None) -> Floats | float:
        fitted = self._fit.coefficients
        return 0.0 if covariates is None else (covariates - fitted.centre) @ fitted.estimate

    def _coefficient_table(self) -> Floats:
        fitted = self._fit.coefficients
        estimate, se = fitted.estimate, np.sqrt(fitted.covariance.diagonal())
        t = estimate / np.maximum(se, 1e-150)
        pvalue = np.maximum(2 * stdtr(fitted.df, -np.abs(t)), SMALLEST_PVALUE)
        margin = -stdtrit(fitted.df, self.alpha / 2) * se
        return np.column_stack((estimate, se, t, pvalue, estimate - margin, estimate + margin))

    def _read_slope(self, region: Region) -> Reading:
        return self._read(self._fit.slopes, region, MONOTONICITY, _SLOPE_WORDS)

    def _read_bend(self, region: Region) -> Reading:
        return self._read(self._fit.bends, region, CONVEXITY, _BEND_WORDS)

    def _read(
        self,
        claims: Claims,
        region: Region,
        verdicts: dict[tuple[bool, bool], str],
        words: dict[int, tuple[str, str]],
    ) -> Reading:
        cells = self._fit.cells
        claims = evidence.within(claims, cells, *region)
        found = evidence.stretches(claims, cells)
        by_sign = {sign: [s for s in found if s.sign == sign] for sign in words}
        shown = [
            f"{words[sign][0]} significantly "
            f"(overall {state_pvalue(claims.pvalue[claims.sign == sign].min())}; "
            f"evidence spans {self._share(own, region)} of the range)"
            for sign, own in by_sign.items()
            if own
        ]
        absent = " or ".join(words[sign][1] for sign, own in by_sign.items() if not own)
        statement = "; ".join(shown + [f"no significant {absent}"] * bool(absent))
        return verdicts[bool(by_sign[1]), bool(by_sign[-1])], statement, found

    def _share(self, found: list[evidence.Stretch], region: Region) -> str:
        """The share of the ground with data that some stretches cover."""
        ground = self._fit.ground
        covered = sum(ground.length(stretch.lower, stretch.upper) for stretch in found)
        share = covered / (ground.length(*region) or 1)
        return "under 1%" if share < 0.01 else f"{share:.0%}"

    def _turns(self, region: Region) -> list[evidence.Turn]:
        cells = self._fit.cells
        claims = evidence.within(self._fit.slopes, cells, *region)
        return evidence.turns(claims, cells, self._fit.ground, self._bandwidth)

    def _bars(self, inside: Bools, sign: int, region: Region) -> tuple[Any, ...]:
        curve = self._curve
        x, slope, margin = curve.x[inside], sign * curve.slope[inside], curve.half_width[inside]
        birth, death = line_persistence(slope)
        keep = slope[birth] - slope[death] > 1e-9 * np.abs(slope).max()  # else only round-off
        keep[0] = True
        birth, death = birth[keep], death[keep]
        significant = slope[birth] - margin[birth] > slope[death] + margin[death]
        return slope[birth], slope[death], significant, x[birth], x[death]

    def _facts(self) -> dict[str, str]:
        weighted = "" if self._data.weights is None else ", weighted"
        return {"Noise": self._fit.noise + weighted}

    def _notes(self) -> list[str]:
        notes = [
            "A finding holds somewhere between its ends. With "
            f"{show_level(self.alpha)} confidence no claim about slope is false, and likewise for "
            "bends. What was not shown may still be there."
        ]
        if self.cov_type == "serial":
            notes.append(
                "The noise is taken to be serially correlated, and waves that such noise could "
                "make are not counted. If cycles are your signal, use cov_type='robust'."
            )
        if self._fit.n_copies:
            notes.append(
                f"Left out as exact copies of others: {counted(self._fit.n_copies, 'row')}."
            )
        return notes
