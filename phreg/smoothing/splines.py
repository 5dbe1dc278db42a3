"""Regression splines of growing size: trends whose residuals show the noise."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Cells


def spline_basis(x: Floats, size: int) -> Any:
    """B-splines with knots at the quantiles of sorted x, cubic if `size` allows."""
    from scipy.interpolate import BSpline

    degree = min(size - 1, 3)
    knots = np.pad(np.quantile(x, np.linspace(0, 1, size - degree + 1)), degree, "edge")
    return BSpline(knots, np.eye(size), degree)


def spline_trends(cells: Cells, x: Floats, fewest: int, most: int) -> Iterator[tuple[int, Floats]]:
    """Fit the cells by splines of `fewest` to `most` coefficients, and evaluate each at x."""
    most = max(min(most, len(cells)), 2)
    fewest = min(max(fewest, 2), most)
    steps = int(np.ceil(np.log(most / fewest) / np.log(1.45))) + 1
    root_weight = np.sqrt(cells.weight)
    for size in np.unique(np.geomspace(fewest, most, steps).round().astype(int)):
        spline = spline_basis(cells.x, size)
        basis = spline(cells.x) * root_weight[:, None]
        spline.c = np.linalg.lstsq(basis, cells.y * root_weight, rcond=1e-10)[0]
        yield int(size), spline(x)
