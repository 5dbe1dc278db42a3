"""The coefficients of y = m(x) + Zβ, estimated without a guess at m."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from phreg._arrays import Floats, ReadOnlyArrays, run_starts
from phreg.inputs.columns import CannotFit
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.residuals import squared_residuals

SMALLEST_PVALUE = 1e-16
_FEWEST_PER_BLOCK = 8
_MOST_BLOCKS = 400
_SINGULAR = 1e-9


@dataclass(frozen=True, eq=False)
class Coefficients(ReadOnlyArrays):
    """The covariates' coefficients, and the means at which the curve holds the covariates."""

    estimate: Floats
    covariance: Floats
    df: float
    centre: Floats

    def effect(self, covariates: Floats | None) -> Floats | float:
        """What the covariates add to the curve."""
        return 0.0 if covariates is None else (covariates - self.centre) @ self.estimate

    def table(self, alpha: float) -> Floats:
        """One row each: estimate, standard error, t, p-value and confidence limits."""
        estimate, se = self.estimate, np.sqrt(self.covariance.diagonal())
        t = estimate / np.maximum(se, 1e-150)
        pvalue = np.maximum(2 * stdtr(self.df, -np.abs(t)), SMALLEST_PVALUE)
        margin = -stdtrit(self.df, alpha / 2) * se
        return np.column_stack((estimate, se, t, pvalue, estimate - margin, estimate + margin))


NO_COEFFICIENTS = Coefficients(np.empty(0), np.empty((0, 0)), np.inf, np.empty(0))


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Least squares on what is left of y and Z once a flexible broken line in x is removed.

    Nothing that a curve in x could explain reaches the coefficients, so a confounder can
    neither fake nor hide shape.
    """

    covariates: Floats
    centre: Floats
    coefficients: Floats
    information: Floats
    influence: Floats
    residual: Floats
    leverage: Floats

    @classmethod
    def fit(
        cls, rows: Rows, covariates: Floats, centre: Floats, names: tuple[str, ...], x_name: str
    ) -> Adjustment:
        """Fit to sorted rows and their covariates, which are less `centre`."""
        lines = _BrokenLine(rows, covariates)
        free = np.empty(covariates.shape, order="F")
        spread = np.empty(len(names))
        for k, column in enumerate(covariates.T):
            free[:, k], spread[k] = lines.remove(column), rows.weighted(column) @ column
            if np.ptp(column) == 0:
                raise CannotFit(
                    f"{names[k]!r} is constant, and the curve holds the intercept. Remove it."
                )
            if _follows_x(Rows(rows.x, column, rows.weight), free[:, k], spread[k]):
                raise _collinear([names[k]], x_name)
        if len(rows) - lines.leverage.sum() - len(names) < 2:
            raise CannotFit(
                f"{len(rows)} rows are too few for a curve and {len(names)} coefficients. "
                "Use fewer covariates or levels."
            )
        weighted = free if rows.weight is None else free * rows.weight[:, None]
        information = weighted.T @ free
        scale = np.sqrt(np.outer(spread, spread))
        strength, directions = np.linalg.eigh(information / scale)
        if strength[0] < _SINGULAR:
            involved = np.flatnonzero(np.abs(directions[:, 0]) > 0.01)
            raise _collinear([names[k] for k in involved], x_name)
        influence = weighted @ ((directions / strength) @ directions.T / scale)
        y = lines.remove(rows.y)
        coefficients = y @ influence
        leverage = lines.leverage + np.einsum("ij,ij->i", influence, free)
        residual = y - free @ coefficients
        return cls(covariates, centre, coefficients, information, influence, residual, leverage)


class _BrokenLine:
    """Weighted least squares on a line in x that may bend after every √n rows or so."""

    def __init__(self, rows: Rows, covariates: Floats) -> None:
        units = rows
        if rows.has_ties() and any(Rows(rows.x, z).is_function_of_x() for z in covariates.T):
            units = rows.merge_ties()  # such a covariate varies only between distinct x
        size = int(
            np.clip(len(units) / max(_FEWEST_PER_BLOCK, np.sqrt(len(units))), 1, _MOST_BLOCKS)
        )
        starts = [0]
        for start in Cells.of(units, size, widest=2 * (rows.x[-1] - rows.x[0]) / size).start:
            if min(start - starts[-1], len(units) - start) >= _FEWEST_PER_BLOCK // 2:
                starts.append(start)
        knots = np.union1d(units.x[starts], rows.x[-1:])
        self._rows, self._blocks = rows, Cells.cut(rows, rows.x.searchsorted(knots[:-1]))
        expand = self._blocks.expand
        self._right = right = (rows.x - expand(knots[:-1])) / expand(np.diff(knots))
        left = 1 - right
        beside = self._blocks.total(rows.weighted(left * right))
        gram = np.diag(self._at_knots(left**2, right**2)) + np.diag(beside, 1) + np.diag(beside, -1)
        self._inverse = np.linalg.inv(gram)
        own, shared = self._inverse.diagonal(), self._inverse.diagonal(1)
        self.leverage = rows.weighted(
            left**2 * expand(own[:-1])
            + 2 * left * right * expand(shared)
            + right**2 * expand(own[1:])
        )

    def remove(self, values: Floats) -> Floats:
        right = values * self._right
        heights = self._inverse @ self._at_knots(values - right, right)
        expand = self._blocks.expand
        return values - expand(heights[:-1]) - expand(np.diff(heights)) * self._right

    def _at_knots(self, left: Floats, right: Floats) -> Floats:
        """Total what the rows give to the knots at either end of their block."""
        left, right = (self._blocks.total(self._rows.weighted(side)) for side in (left, right))
        return np.append(left, 0) + np.append(0, right)


def _follows_x(covariate: Rows, free: Floats, spread: float) -> bool:
    """Whether a covariate is a smooth function of x, apart from a step or two."""
    left = covariate.weighted(free) @ free
    if left > 0.1 * spread:
        return False
    if np.count_nonzero(covariate.y != np.median(covariate.y)) < _FEWEST_PER_BLOCK:
        return False  # a rare level
    points = covariate.merge_ties() if covariate.is_function_of_x() else covariate
    if len(run_starts(points.x)) < _FEWEST_PER_BLOCK and points is not covariate:
        return True
    roughness = np.sort(squared_residuals(points).squares)[:-4].sum()
    return bool(roughness <= 0.05 * left or left < _SINGULAR * spread)


def _collinear(names: list[str], x_name: str) -> CannotFit:
    listed = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    subject = f"{listed} is" if len(names) == 1 else f"{listed} are"
    others = "" if len(names) == 1 else "each other or with "
    return CannotFit(
        f"{subject} collinear with {others}the curve in {x_name!r}, so their effects cannot be "
        "told apart. Remove a covariate; for clusters that each have one x, use groups= instead."
    )
