"""The coefficients of y = m(x) + Zβ, estimated without a guess at m."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats, run_starts
from phreg.inputs.columns import CannotFit
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.residuals import squared_residuals

_FEWEST_PER_BLOCK = 8
_SINGULAR = 1e-9


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Least squares on what is left of y and Z once a line is removed from each short block of x.

    Nothing that a curve in x could explain reaches the coefficients, so a confounder can
    neither fake nor hide shape.
    """

    coefficients: Floats
    information: Floats
    influence: Floats
    residual: Floats
    leverage: Floats

    @classmethod
    def fit(cls, rows: Rows, covariates: Floats, names: tuple[str, ...], x_name: str) -> Adjustment:
        """Fit to sorted rows and their centred covariates."""
        lines = _BlockLines(rows, covariates)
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
        return cls(coefficients, information, influence, y - free @ coefficients, leverage)


class _BlockLines:
    """Weighted straight lines in x, one in each block of about √n rows."""

    def __init__(self, rows: Rows, covariates: Floats) -> None:
        units = rows
        if rows.has_ties() and any(Rows(rows.x, z).is_function_of_x() for z in covariates.T):
            units = rows.merge_ties()  # such a covariate varies only between distinct x
        size = max(int(len(units) / max(_FEWEST_PER_BLOCK, np.sqrt(len(units)))), 1)
        lower = Cells.of(units, size, widest=2 * (rows.x[-1] - rows.x[0]) / size).lower
        self._rows, self._blocks = rows, Cells.cut(rows, rows.x.searchsorted(lower))
        self._offset = rows.x - self._blocks.expand(self._blocks.x)
        spread = self._blocks.total(rows.weighted(self._offset**2))
        self._spread = np.where(self._blocks.upper > self._blocks.lower, spread, np.inf)
        self.leverage = rows.weighted(
            self._blocks.expand(1 / self._blocks.weight)
            + self._offset**2 / self._blocks.expand(self._spread)
        )

    def remove(self, values: Floats) -> Floats:
        blocks, weighted = self._blocks, self._rows.weighted
        values = values - blocks.expand(blocks.total(weighted(values)) / blocks.weight)
        slope = blocks.total(weighted(values) * self._offset) / self._spread
        return values - blocks.expand(slope) * self._offset


def _follows_x(covariate: Rows, free: Floats, spread: float) -> bool:
    """Whether a covariate is a smooth function of x, apart from a step or two."""
    left = covariate.weighted(free) @ free
    if left > 0.1 * spread:
        return False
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
