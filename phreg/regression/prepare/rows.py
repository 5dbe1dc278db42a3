"""The rows in order of x, centred and adjusted for the covariates."""

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Ints, sort_with_order
from phreg.inputs.regression import RegressionData
from phreg.regression.prepare.copies import originals
from phreg.regression.prepare.covariates import Adjustment
from phreg.smoothing.cells import Rows


@dataclass(frozen=True, eq=False)
class Prepared:
    """Sorted rows whose y is less `mean` and the covariates' effects.

    Attributes
    ----------
    round_off
        How far round-off can move a mean; nothing smaller is evidence.
    """

    rows: Rows
    mean: float
    round_off: float
    clusters: Ints | None
    adjustment: Adjustment | None


def prepare(data: RegressionData) -> Prepared:
    """Sort, centre and adjust."""
    x, order = sort_with_order(data.x)
    if data.clusters is None and (x[1:] == x[:-1]).any():
        others = [] if data.covariates is None else list(data.covariates.T)
        others += [] if data.weights is None else [data.weights]
        if (keep := originals(x, data.y[order], [column[order] for column in others])) is not None:
            x, order = x[keep], order[keep]
    mean = float(data.y.mean())
    weight = None if data.weights is None else data.weights[order] / data.weights.mean()
    rows, adjustment = Rows(x, data.y[order] - mean, weight), None
    round_off = _round_off(rows, mean)
    if data.covariates is not None:
        centre = data.covariates.mean(axis=0)
        centred = np.array([z[order] - c for z, c in zip(data.covariates.T, centre, strict=True)]).T
        adjustment = Adjustment.fit(rows, centred, centre, data.covariate_names, data.axis.name)
        rows = Rows(x, rows.y - centred @ adjustment.coefficients, weight)
    clusters = None if data.clusters is None else data.clusters[order]
    return Prepared(rows, mean, round_off, clusters, adjustment)


def _round_off(rows: Rows, mean: float) -> float:
    """How far round-off in y, or in x times the slope, can move a mean."""
    x, spread = rows.x, float(np.ptp(rows.y))
    x_digits_lost = max(abs(x[0]), abs(x[-1])) / (x[-1] - x[0])
    return max(1e-15 * (abs(mean) + spread * x_digits_lost) + 1e-12 * spread, 1e-100)
