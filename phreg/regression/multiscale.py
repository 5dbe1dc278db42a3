"""The default method, from validated data to everything that its result needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from phreg._arrays import Floats, Ints, ReadOnlyArrays, sort_with_order
from phreg.inputs.columns import CannotFit
from phreg.inputs.regression import RegressionData
from phreg.regression.copies import originals
from phreg.regression.covariates import Adjustment
from phreg.regression.curve import Ground, SlopeCurve, choose_bandwidth, slope_with_band
from phreg.regression.means import CellMeans
from phreg.regression.noise.base import Noise
from phreg.regression.noise.clustered import FEWEST_CLUSTERS, ClusteredNoise
from phreg.regression.noise.dispersion import with_real_precision
from phreg.regression.noise.independent import IndependentNoise
from phreg.regression.noise.serial import SerialNoise
from phreg.regression.noise.series import FEWEST_POINTS, Series
from phreg.regression.signs import Claims, find_claims
from phreg.regression.windows import Windows
from phreg.smoothing.cells import Cells, Rows

_FEWEST_CELLS, _MOST_CELLS = 160, 768
_MOST_CELLS_FOR_A_BANDWIDTH = 4000


@dataclass(frozen=True, eq=False)
class Coefficients(ReadOnlyArrays):
    """The covariates' coefficients, and the means at which the curve holds the covariates."""

    estimate: Floats
    covariance: Floats
    df: float
    centre: Floats


@dataclass(frozen=True, eq=False)
class MultiscaleFit:
    """What the default method found. The cells' y are adjusted, and less `level`."""

    cells: Cells
    curve_cells: Cells
    level: float
    ground: Ground
    bandwidth: float
    curve: SlopeCurve
    slopes: Claims
    bends: Claims
    coefficients: Coefficients
    cov_type: str
    noise: str
    n_copies: int


def fit_multiscale(
    data: RegressionData, alpha: float, bandwidth: float | None, cov_type: str, rng: Any
) -> MultiscaleFit:
    """Reduce the data to cells, model their noise, test every window and smooth."""
    problem = _Problem(data, cov_type, alpha, np.random.default_rng(rng))
    resolution = int(
        np.clip(_FEWEST_CELLS * (len(data.y) / 1000) ** 0.23, _FEWEST_CELLS, _MOST_CELLS)
    )
    means, coefficients = problem.reduce(Cells.of(problem.rows, resolution))
    cells = means.cells
    windows = Windows.of(cells, resolution)
    slopes = find_claims(windows, windows.slope_contrasts(), means, alpha)
    windows = windows.spanning(3)
    bends = find_claims(windows, windows.bend_contrasts(), means, alpha)

    ground, curve_means = Ground.of(cells), means
    if bandwidth is None:
        bandwidth = choose_bandwidth(means, ground)
    elif (cells.upper - cells.lower).max() > bandwidth / 2:
        finer = Cells.of(problem.rows, resolution, widest=bandwidth / 2)
        if len(finer) > _MOST_CELLS_FOR_A_BANDWIDTH:
            raise ValueError(
                "The bandwidth is under a 2,000th of the range of x. Use a larger one."
            )
        curve_means = problem.reduce(finer)[0]
    return MultiscaleFit(
        cells=cells,
        curve_cells=curve_means.cells,
        level=problem.level,
        ground=ground,
        bandwidth=bandwidth,
        curve=slope_with_band(curve_means, ground, bandwidth, alpha),
        slopes=slopes,
        bends=bends,
        coefficients=coefficients,
        cov_type=means.noise.cov_type,
        noise=means.noise.description,
        n_copies=len(data.y) - len(problem.rows),
    )


class _Problem:
    """The rows in order of x, centred and adjusted for the covariates."""

    def __init__(
        self, data: RegressionData, cov_type: str, alpha: float, rng: np.random.Generator
    ) -> None:
        self.cov_type, self.rng = cov_type, rng
        # No affordable simulation resolves a tiny alpha; Bonferroni's bound then decides.
        self.n_draws = int(np.clip(50 / alpha, 1000, 10_000)) if alpha > 5e-4 else 100
        x, order = sort_with_order(data.x)
        y = data.y[order]
        if data.clusters is None and (x[1:] == x[:-1]).any():
            others = [] if data.covariates is None else list(data.covariates.T)
            others += [] if data.weights is None else [data.weights]
            if (keep := originals(x, y, [column[order] for column in others])) is not None:
                x, y, order = x[keep], y[keep], order[keep]
        weight = None if data.weights is None else data.weights[order] / data.weights.mean()
        self.level = float(data.y.mean())
        y -= self.level
        self.rows = Rows(x, y, weight)
        self.clusters: Ints | None = None if data.clusters is None else data.clusters[order]
        self.resolution = _round_off(x, y, self.level)
        self.adjustment: Adjustment | None = None
        self.centre = np.empty(0)
        if data.covariates is not None:
            self.centre = data.covariates.mean(axis=0)
            self.covariates = np.array([column[order] for column in data.covariates.T]).T
            self.covariates -= self.centre
            self.adjustment = Adjustment.fit(
                self.rows, self.covariates, data.covariate_names, data.axis.name
            )
            y -= self.covariates @ self.adjustment.coefficients

    def reduce(self, cells: Cells) -> tuple[CellMeans, Coefficients]:
        """Model the noise in the given cells, and the uncertainty of the coefficients."""
        noise, shared = self._noise(cells), None
        coefficients = Coefficients(np.empty(0), np.empty((0, 0)), np.inf, self.centre)
        if self.adjustment is not None:
            covariance, df = noise.coefficient_covariance(self.adjustment)
            coefficients = Coefficients(self.adjustment.coefficients, covariance, df, self.centre)
            totals = [cells.total(self.rows.weighted(column)) for column in self.covariates.T]
            se = np.sqrt(covariance.diagonal()) + 1e-150
            strength, directions = np.linalg.eigh(covariance / np.outer(se, se))
            root = se[:, None] * directions * np.sqrt(np.maximum(strength, 0))
            shared = (np.array(totals) / cells.weight).T @ root
        means = CellMeans.simulate(cells, noise, shared, self.resolution, self.n_draws, self.rng)
        return means, coefficients

    def _noise(self, cells: Cells) -> Noise:
        rows = self.rows
        if self.clusters is not None:
            if self.clusters.max() + 1 < FEWEST_CLUSTERS:
                raise CannotFit(
                    f"groups has {self.clusters.max() + 1} clusters, and cluster-robust inference "
                    f"needs at least {FEWEST_CLUSTERS}. Enter them as a covariate instead."
                )
            return ClusteredNoise(rows, cells, self.clusters, self.adjustment)
        precise = with_real_precision(rows, cells)
        series = None
        if self.cov_type != "robust" and len(points := precise.merge_ties()) >= FEWEST_POINTS:
            detrend = Series if self.cov_type == "serial" else Series.if_correlated
            series = detrend(points)
        elif self.cov_type == "serial":
            raise CannotFit(
                f"cov_type='serial' needs at least {FEWEST_POINTS} distinct x. "
                "Use cov_type='robust', or groups= for repeated measures."
            )
        if series is None:
            return IndependentNoise(rows, precise, cells, len(self.centre))
        return SerialNoise(series, rows, cells)


def _round_off(x: Floats, y: Floats, level: float) -> float:
    """How far round-off in y, or in x times the slope, can move a mean."""
    spread = float(np.ptp(y))
    x_digits_lost = max(abs(x[0]), abs(x[-1])) / (x[-1] - x[0])
    return max(1e-15 * (abs(level) + spread * x_digits_lost) + 1e-12 * spread, 1e-100)
