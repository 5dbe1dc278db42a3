"""The default method, step by step."""

from typing import Any

import numpy as np

from phreg.inputs.regression import RegressionData
from phreg.regression.curve.bandwidth import choose_bandwidth
from phreg.regression.curve.slope import slope_with_band
from phreg.regression.curve.support import Support
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.multiscale.claims import find_claims
from phreg.regression.multiscale.windows import Windows
from phreg.regression.noise.choice import noise_model
from phreg.regression.noise.means import CellMeans
from phreg.regression.prepare.rows import prepare
from phreg.smoothing.cells import Cells

_FEWEST_CELLS, _MOST_CELLS = 160, 768
_MOST_CELLS_FOR_A_BANDWIDTH = 4000


def fit_multiscale(
    data: RegressionData, alpha: float, bandwidth: float | None, cov_type: str, rng: Any
) -> MultiscaleFit:
    """Reduce the data to cells, model their noise, test every window and smooth."""
    prepared, rng = prepare(data), np.random.default_rng(rng)
    # No affordable simulation resolves a tiny alpha; Bonferroni's bound then decides.
    n_draws = int(np.clip(50 / alpha, 1000, 10_000)) if alpha > 5e-4 else 100

    def means_in(cells: Cells) -> CellMeans:
        noise = noise_model(prepared, cells, cov_type)
        return CellMeans.simulate(prepared, cells, noise, n_draws, rng)

    n_cells = int(np.clip(_FEWEST_CELLS * (len(data.y) / 1000) ** 0.23, _FEWEST_CELLS, _MOST_CELLS))
    cells = Cells.of(prepared.rows, n_cells)
    means = curve_means = means_in(cells)
    windows = Windows.of(cells, n_cells)
    slopes = find_claims(windows, windows.slope_contrasts(), means, alpha)
    windows = windows.spanning(3)
    bends = find_claims(windows, windows.bend_contrasts(), means, alpha)

    support = Support.of(cells)
    if bandwidth is None:
        bandwidth = choose_bandwidth(means, support)
    elif (cells.upper - cells.lower).max() > bandwidth / 2:
        finer = Cells.of(prepared.rows, n_cells, widest=bandwidth / 2)
        if len(finer) > _MOST_CELLS_FOR_A_BANDWIDTH:
            raise ValueError(
                "The bandwidth is under a 2,000th of the range of x. Use a larger one."
            )
        curve_means = means_in(finer)
    return MultiscaleFit(
        data=data,
        alpha=alpha,
        bandwidth=bandwidth,
        curve_cells=curve_means.cells,
        slope=slope_with_band(curve_means, support, bandwidth, alpha),
        coefficients=means.coefficients,
        cov_type=means.noise.cov_type,
        noise=means.noise.description,
        mean=prepared.mean,
        support=support,
        cells=cells,
        slopes=slopes,
        bends=bends,
    )
