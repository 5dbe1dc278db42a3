"""Regression splines of growing size: trends whose residuals show the noise."""

from collections.abc import Iterator

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Cells


def spline_trends(cells: Cells, x: Floats, fewest: int, most: int) -> Iterator[tuple[int, Floats]]:
    """Fit the cells by splines of `fewest` to `most` coefficients, and evaluate each at x."""
    from scipy.interpolate import BSpline

    most = max(min(most, len(cells)), 2)
    fewest = min(max(fewest, 2), most)
    steps = int(np.ceil(np.log(most / fewest) / np.log(1.45))) + 1
    root_weight = np.sqrt(cells.weight)
    for size in np.unique(np.geomspace(fewest, most, steps).round().astype(int)):
        degree = min(size - 1, 3)
        inner = np.quantile(cells.x, np.linspace(0, 1, size - degree + 1)[1:-1])
        knots = np.r_[[cells.lower[0]] * (degree + 1), inner, [cells.upper[-1]] * (degree + 1)]
        basis = BSpline(knots, np.eye(size), degree)(cells.x) * root_weight[:, None]
        coefficients = np.linalg.lstsq(basis, cells.y * root_weight, rcond=1e-10)[0]
        yield int(size), BSpline(knots, coefficients, degree)(x)
