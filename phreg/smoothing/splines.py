"""Regression splines of growing size: trends whose residuals show the noise."""

from typing import Any

import numpy as np

from phreg._arrays import Floats


def spline_basis(x: Floats, size: int) -> Any:
    """B-splines with knots at the quantiles of sorted x, cubic if `size` allows."""
    from scipy.interpolate import BSpline

    degree = min(size - 1, 3)
    knots = np.pad(np.quantile(x, np.linspace(0, 1, size - degree + 1)), degree, "edge")
    return BSpline.construct_fast(knots, np.eye(size), degree)
