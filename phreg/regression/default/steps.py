"""The default method, step by step."""

from typing import Any

import numpy as np

from phreg.inputs.regression import RegressionData
from phreg.regression.curve.bandwidth import choose_bandwidth
from phreg.regression.curve.level import Smoother
from phreg.regression.curve.slope import slope_with_band
from phreg.regression.curve.support import Support
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.fit import MONOTONICITY
from phreg.regression.multiscale.claims import Claims, find_claims
from phreg.regression.multiscale.windows import Windows
from phreg.regression.noise.choice import noise_model
from phreg.regression.noise.means import CellMeans
from phreg.regression.prepare.resolution import number_of_cells
from phreg.regression.prepare.rows import prepare
from phreg.smoothing.cells import Cells

_DRAWS = 1000
_MOST_CELLS_FOR_A_BANDWIDTH = 4000


def fit_multiscale(
    data: RegressionData, alpha: float, bandwidth: float | None, cov_type: str, rng: Any
) -> MultiscaleFit:
    """Reduce the data to cells, model their noise, test every window and smooth."""
    prepared, seed = prepare(data), np.random.default_rng(rng).integers(1 << 62)

    def means_in(cells: Cells, cov_type: str = cov_type) -> CellMeans:
        noise = noise_model(prepared, cells, cov_type)
        return CellMeans.simulate(prepared, cells, noise, _DRAWS, np.random.default_rng(seed))

    n_cells = number_of_cells(prepared)
    cells = prepared.cells(n_cells)
    means = curve_means = means_in(cells)
    windows = Windows.of(prepared.ranked(cells), n_cells)
    contrasts = windows.slope_contrasts()
    slopes = other = find_claims(windows, contrasts, means)
    if cov_type == "auto" and data.clusters is None and means.noise.cov_type != "robust":
        other = find_claims(windows, contrasts, means_in(cells, "robust"))
    verdict, otherwise = (_verdict(claims, alpha) for claims in (slopes, other))
    windows = windows.spanning(3)
    bends = find_claims(windows, windows.bend_contrasts(), means)

    support = Support.of(cells)
    if bandwidth is None:
        bandwidth = choose_bandwidth(means, Smoother.of(prepared.ranked(cells), support, np.inf))
    elif (cells.upper - cells.lower).max() > bandwidth / 2:
        finer = prepared.cells(n_cells, widest=bandwidth / 2)
        if len(finer) > _MOST_CELLS_FOR_A_BANDWIDTH:
            raise ValueError(
                "The bandwidth is under a 2,000th of the range of x. Use a larger one."
            )
        curve_means = means_in(finer)
    if 10 * bandwidth < np.diff(curve_means.cells.x).min():
        raise ValueError("The bandwidth is too small to reach two distinct x. Use a larger one.")
    smoother = Smoother.of(prepared.ranked(curve_means.cells), support, bandwidth)
    return MultiscaleFit(
        data=data,
        alpha=alpha,
        bandwidth=bandwidth,
        curve_cells=smoother.cells,
        slope=slope_with_band(curve_means, smoother, alpha),
        coefficients=means.coefficients,
        baseline=prepared.baseline,
        cov_type=means.noise.cov_type,
        noise=means.noise.description,
        mean=prepared.mean,
        support=support,
        scale=smoother.scale,
        widest_step=smoother.widest_step,
        cells=cells,
        slopes=slopes,
        bends=bends,
        if_independent="" if otherwise in (verdict, "inconclusive") else otherwise,
    )


def _verdict(slopes: Claims, alpha: float) -> str:
    signs = slopes.sign[slopes.pvalue <= alpha]
    return MONOTONICITY[1 in signs, -1 in signs]
