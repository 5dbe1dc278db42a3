"""The rows in order of x, centred and adjusted for the covariates."""

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats, Ints, sort_with_order
from phreg.inputs.regression import RegressionData
from phreg.regression.prepare.covariates import Adjustment
from phreg.smoothing.cells import Rows


@dataclass(frozen=True, eq=False)
class Prepared:
    """Sorted rows whose y is less `mean` and the covariates' effects.

    Attributes
    ----------
    round_off
        How far round-off can move a mean; nothing smaller is evidence.
    time
        The order of the rows in time, if they are known to have one.
    counting_variance
        For proportions or rates whose weights count their trials or exposure: the variance that
        chance alone gives each row.
    """

    rows: Rows
    mean: float
    round_off: float
    clusters: Ints | None
    time: Floats | None
    counting_variance: Floats | None
    adjustment: Adjustment | None

    @property
    def evenly_spaced(self) -> bool:
        """Whether most steps between distinct x are alike, as those between months are."""
        x = self.rows.x
        marks = np.unique(x[np.linspace(0, len(x) - 1, 200).round().astype(int)])
        after, before = x[x.searchsorted(marks[:-1], "right")], x[x.searchsorted(marks[1:]) - 1]
        steps = np.r_[after - marks[:-1], marks[1:] - before]
        return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) > 0.7)


def prepare(data: RegressionData) -> Prepared:
    """Sort, centre and adjust."""
    x, order = sort_with_order(data.x)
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
    is_dated = data.axis.unit is not None
    time = data.time[order] if data.time is not None else x if is_dated else None
    return Prepared(
        rows, mean, round_off, clusters, time, _counting_variance(data, order), adjustment
    )


def _counting_variance(data: RegressionData, order: Ints) -> Floats | None:
    if data.weights is None or data.y.min() < 0 or (data.y == data.y.round()).all():
        return None
    events = data.y * data.weights
    if not np.allclose(events, events.round(), rtol=0, atol=1e-6):
        return None
    return (data.y * (1 - data.y * (data.y.max() <= 1)) / data.weights)[order]


def _round_off(rows: Rows, mean: float) -> float:
    """How far round-off in y, or in x times the slope, can move a mean."""
    x, spread = rows.x, float(np.ptp(rows.y))
    x_digits_lost = max(abs(x[0]), abs(x[-1])) / (x[-1] - x[0])
    return max(1e-15 * (abs(mean) + spread * x_digits_lost) + 1e-12 * spread, 1e-100)
