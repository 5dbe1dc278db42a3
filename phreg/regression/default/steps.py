"""The default method, step by step."""

from dataclasses import replace
from typing import Any

import numpy as np

from phreg.inputs.roles import STRAIGHT
from phreg.regression.covariance.moments import Covariance, diagonal
from phreg.regression.covariance.serial import Serial
from phreg.regression.curve.level import WIDEST_STEP, Smoother, kernel_scale
from phreg.regression.curve.separation import Separation
from phreg.regression.curve.support import Support
from phreg.regression.data import RegressionData
from phreg.regression.default.fit import MultiscaleFit, smooth
from phreg.regression.default.study import Study
from phreg.regression.fit import MONOTONICITY, Curve
from phreg.regression.multiscale.certified import WindowSlopes
from phreg.regression.multiscale.claims import NO_CLAIMS, Claims
from phreg.regression.multiscale.windows import Windows
from phreg.regression.working.panel import with_units_as_clusters
from phreg.regression.working.resolution import number_of_cells
from phreg.regression.working.rows import prepare, prepare_tables
from phreg.smoothing.cells import Cells

_MOST_CELLS_FOR_A_BANDWIDTH = 4000


def fit_multiscale(
    data: RegressionData, alpha: float, bandwidth: float | None, cov_type: str, rng: Any
) -> MultiscaleFit:
    """Reduce the data to cells, model their noise and test every window."""
    data = data.each(lambda own: with_units_as_clusters(own, cov_type))
    tables = prepare_tables(data)
    prepared, n_cells = tables[0], number_of_cells(tables[0])
    study = Study.of(tables, prepared.cells(n_cells), cov_type, draw_seed(rng))
    (cells, mean, covariance, coefficients, *_), design = study.estimate, study.designs[0]

    windows = Windows.of(study.ranked, n_cells)
    with_line = windows.with_line()
    slopes = study.claims(with_line, 1)
    # A dose of zero comes first, but at no distance: it bears on the slope's sign alone.
    spaced, bends = windows.after(int(data.axis.has_control)).spanning(3), NO_CLAIMS
    if len(spaced.first) and not data.axis.levels:
        bends = study.for_bends().claims(spaced, 2)
    verdict = otherwise = _verdict(slopes, alpha)
    if cov_type == "auto" and data.clusters is None and isinstance(design, Serial):
        otherwise = _verdict(study.independent().claims(with_line, 1), alpha)

    support, curve = Support.of(cells, prepared.masses), None
    if bandwidth is not None:
        curve = _stated_curve(study, support, n_cells, cov_type, bandwidth, alpha)
    design_effect = max(float(np.median(diagonal(covariance.noise.model) * cells.weight)), 1)
    return MultiscaleFit(
        data=data,
        alpha=alpha,
        cells=cells,
        known_curve=curve,
        coefficients=coefficients,
        baseline=prepared.baseline,
        cov_type=design.cov_type,
        noise=design.description + prepared.overdispersion * (design.cov_type == "robust"),
        mean=mean,
        support=support,
        scale=kernel_scale(windows.cells, support),
        widest_step=WIDEST_STEP,
        slopes=slopes,
        bends=bends,
        covariance=covariance,
        window_slopes=WindowSlopes.of(with_line, cells.y, covariance, data.axis.has_control),
        relative=data.family.relative,
        separation=Separation.of_all(
            [Separation.of(own, cells, design_effect, mean) for own in tables]
        ),
        if_independent="" if otherwise in (verdict, "inconclusive") else otherwise,
    )


def reestimate(
    data: RegressionData, cells: Cells, cov_type: str, shown: tuple[Claims, Claims], alpha: float
) -> tuple[Covariance, WindowSlopes, Claims, Claims]:
    """For cells with straight covariates, and the claims of slope and bend that they showed.

    Gives their covariance and windows, and adds weaker claims, none of which is significant.
    """
    prepared = prepare(replace(data, flexibility=(STRAIGHT,) * len(data.covariate_names)))
    own = Cells.cut(prepared.rows, prepared.rows.x.searchsorted(cells.lower))
    study = Study.of([prepared], own, cov_type if cov_type == "serial" else "robust", draw_seed(0))
    windows, covariance = Windows.of(cells, number_of_cells(prepared)), study.estimate.covariance
    slopes, bends = (
        shown[order - 1].with_weaker(study.claims(windows.spanning(order + 1), order), alpha)
        for order in (1, 2)
    )
    ends = np.unique(np.c_[[windows.first, windows.last], [slopes.first, slopes.last]], axis=1)
    return covariance, WindowSlopes.of(Windows(cells, *ends), cells.y, covariance), slopes, bends


def draw_seed(rng: Any) -> int:
    """A seed that a double holds exactly."""
    return int(np.random.default_rng(rng).integers(1 << 53))


def _stated_curve(
    study: Study, support: Support, n_cells: int, cov_type: str, bandwidth: float, alpha: float
) -> Curve:
    """The curve at a stated bandwidth, on finer cells if it needs them."""
    cells = study.estimate.cells
    if (cells.upper - cells.lower).max() > bandwidth / 2:
        cells = study.tables[0].cells(n_cells, widest=bandwidth / 2)
        if len(cells) > _MOST_CELLS_FOR_A_BANDWIDTH:
            raise ValueError(
                "The bandwidth is under a 2,000th of the range of x. Use a larger one."
            )
        study = Study.of(study.tables, cells, cov_type, study.seed)
    cells, _, covariance, *_ = study.estimate
    if 10 * bandwidth < np.diff(cells.x).min():
        raise ValueError("The bandwidth is too small to reach two distinct x. Use a larger one.")
    smoother = Smoother(cells, support, bandwidth, kernel_scale(study.ranked, support))
    return smooth(smoother, covariance, alpha)


def _verdict(slopes: Claims, alpha: float) -> str:
    signs = slopes.sign[slopes.pvalue <= alpha]
    return MONOTONICITY[1 in signs, -1 in signs]
