"""How high the true curve is and how much it changes, on the scale of the link.

Each estimate is read off the drawn curve. A stated bandwidth gives another curve than the one that
the intervals surround, and then they are stretched to hold it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from phreg._arrays import Floats, Ints, unsorted
from phreg.regression.covariance.moments import SMALLEST_PVALUE, t_quantile
from phreg.regression.curve.intervals import Band
from phreg.regression.curve.spline import Line
from phreg.regression.curve.support import bulk
from phreg.regression.fit import Fit

_SHORTEST_PLATEAU = 0.1  # of the range of x, since any curve changes little over a short stretch
_ROOM = 0.5  # standard errors: less than any usual interval leaves, so it rarely binds
_ROWS_POOLED = 100  # for the variance of a new row
_ROWS_IN_A_TAIL = 5  # with fewer, a quantile of the residuals is rougher than Student's


class Interval(NamedTuple):
    """Estimates with their confidence limits."""

    estimate: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def around(
        cls, estimate: Floats, lower: Floats, upper: Floats, room: Floats | float = 0
    ) -> "Interval":
        return cls(estimate, np.minimum(lower, estimate - room), np.maximum(upper, estimate + room))


def band(fit: Fit, x: Floats, reference: float | None = None, line: Line | None = None) -> Interval:
    """The curve or another `line`, less its value at any reference, inside a simultaneous band."""
    nodes, lower, upper = fit.intervals.band(fit.alpha / fit.n_bands, reference)
    level = line or fit.level
    estimate, shift = level(x), fit.mean
    if reference is not None:
        estimate, shift = np.where(x == reference, 0, estimate - level(np.array([reference]))), 0
    ends: list[Floats] = [np.interp(x, nodes, end) + shift for end in (lower, upper)]
    if reference is None and fit.family.linked and not fit.family.relative:
        ends = _towards_the_rare(fit, estimate, *ends)
    if reference is None and fit.data.is_binary:
        ends = [end.clip(0, 1) for end in ends]
    return Interval.around(estimate, *ends)


def at_masses(fit: Fit, reference: float | None = None, line: Line | None = None) -> Interval:
    """The `band` at any point masses of x."""
    return (
        band(fit, fit.masses, reference, line) if len(fit.masses) else Interval(*np.empty((3, 0)))
    )


def _towards_the_rare(fit: Fit, estimate: Floats, lower: Floats, upper: Floats) -> list[Floats]:
    """Where events grow rarer the likelihood flattens: a margin m is m + m²/6, to second order."""
    below, above = (fit.family.gain(estimate.clip(-30, 30) + step) for step in (-0.01, 0.01))
    tilt = np.log(above / below) / 0.02
    return [
        lower - tilt.clip(0, 1) * (estimate - lower).clip(0, 30) ** 2 / 6,
        upper - tilt.clip(-1, 0) * (upper - estimate).clip(0, 30) ** 2 / 6,
    ]


def change(fit: Fit, a: float, b: float) -> tuple[Interval, float]:
    """The curve at b less that at a, and the p-value of no change."""
    (centre, moments), estimate = (
        fit.intervals.estimates(np.array([b]), a),
        np.diff(fit.level(np.array([a, b]))),
    )

    def limits(tail: float) -> tuple[Floats, Floats]:
        below, above = moments.margins(tail)
        return fit.intervals.bounded(centre - below, centre + above, tail, np.array([b]), a)

    def clearance(log_tail: float) -> float:
        lower, upper = limits(np.exp(log_tail))
        return float(max(lower[0], -upper[0]))

    pvalue = float(moments.pvalue(centre)[0])
    ends = np.log([SMALLEST_PVALUE / 2, pvalue / 2.01])
    if len(fit.intervals.separation.x) and clearance(ends[1]) > 0:
        from scipy.optimize import brentq

        pvalue = 2 * np.exp(ends[0] if clearance(ends[0]) > 0 else brentq(clearance, *ends))
    return Interval.around(estimate, *limits(fit.alpha / 2), _room(fit, moments.se)), float(pvalue)


def _room(fit: Fit, se: Floats) -> Floats:
    """Near separation a standard error is no measure of either limit."""
    return _ROOM * (np.minimum(se, 1) if len(fit.intervals.separation.x) else se)


def plateaus(fit: Fit, tolerance: float) -> Floats:
    """The ends of the stretches over which the band fits within a strip of the given height."""
    intervals = replace(fit.intervals, relative=True)
    (nodes, *ends), support, found = intervals.band(fit.alpha), intervals.smoother.support, []
    x = np.union1d(nodes, fit.cells.x)
    whole = Band(x, *(np.interp(x, nodes, end) for end in ends))
    for lower, upper in zip(support.lower, support.upper, strict=True):
        piece = (whole.x >= lower) & (whole.x <= upper)
        own = Band(*(column[piece] for column in whole))
        found += _flat_stretches(own, tolerance, _SHORTEST_PLATEAU * bulk(fit.cells))
    return np.array(found).reshape(-1, 2)


def _flat_stretches(band: Band, tolerance: float, shortest: float) -> list[tuple[float, float]]:
    """The longest, and then those on either side of it."""
    x, lower, upper = band
    later = np.triu(np.ones((len(x), len(x)), bool))
    highest = np.maximum.accumulate(np.where(later, upper, -np.inf), axis=1)
    lowest = np.minimum.accumulate(np.where(later, lower, np.inf), axis=1)
    length = np.where(later & (highest - lowest < tolerance), x - x[:, None], 0)
    if length.max() < shortest:
        return []
    first, last = np.unravel_index(length.argmax(), length.shape)
    before, after = (
        _flat_stretches(Band(x[part], lower[part], upper[part]), tolerance, shortest)
        for part in (slice(first + 1), slice(last, None))
    )
    return [*before, (x[first], x[last]), *after]


def predictions(
    fit: Fit,
    x: Floats,
    covariates: Floats | None,
    codes: list[Ints | None],
    exposure: Floats | float,
    alpha: float,
) -> dict[str, Floats]:
    """statsmodels' columns for new rows, on the response's scale; NaN where `Fit.predict` is."""
    order = np.argsort(x)  # every search and interpolation is far quicker in the order of x

    def in_order(values: Any) -> Any:
        return values[order] if np.ndim(values) else values

    x, covariates, exposure, *codes = map(in_order, (x, covariates, exposure, *codes))
    intervals, effects = fit.intervals, fit.coefficients.effects
    effect = fit.effect(covariates, codes)
    x = np.where(fit.has_data_at(x), x, np.nan)
    columns = None if covariates is None else effects.columns(covariates)
    centre, moments = intervals.at(x, columns)
    variance = moments.se**2
    for levels, own in zip(intervals.covariance.level_variances, codes, strict=True):
        variance += 0 if own is None else levels[own]
    below, above = moments._replace(se=np.sqrt(variance)).margins(alpha / 2)
    of_effects = variance - moments.se**2
    if columns is not None:
        of_effects += np.square(
            (columns - intervals.covariance.effect_centre) @ intervals.covariance.effect_root
        ).sum(axis=1)
    slack = t_quantile(moments.df, alpha / 2) * np.sqrt(of_effects.clip(0))
    limits = intervals.bounded(centre - below, centre + above, alpha / 2, x, slack=slack)
    estimate, room = fit.level_or_nan(x), _room(fit, np.sqrt(variance))
    interval = Interval.around(estimate, fit.mean + limits[0], fit.mean + limits[1], room)
    mean, lower, upper = (fit.family.inverse(own + effect) * exposure for own in interval)
    se = np.sqrt(variance) * fit.family.gain(estimate + effect) * exposure
    table = {"mean": mean, "mean_se": se, "mean_ci_lower": lower, "mean_ci_upper": upper}
    if not fit.family.linked:
        of_rows, tails = _spread_of_rows(fit, x, alpha)
        table["obs_ci_lower"], table["obs_ci_upper"] = (
            mean + side * np.hypot(tail * np.sqrt(of_rows), limit - mean)
            for side, tail, limit in zip((-1, 1), tails, (lower, upper), strict=True)
        )
    return {name: unsorted(own, order) for name, own in table.items()}


def _spread_of_rows(fit: Fit, x: Floats, alpha: float) -> tuple[Floats, Floats]:
    """The variance at x of a row of average weight, and the quantiles of standardised rows."""
    data, cells, reach = fit.data, fit.cells, min(_ROWS_POOLED, len(fit.data.x) / 1.5) / 2
    residual = fit.residuals()
    if data.weights is not None and data.population is None:
        residual = residual * np.sqrt(data.weights / data.weights.mean())
    spent = len(fit.coefficients.effects.weights) + sum(len(f.levels) for f in data.absorbed)
    free = max(len(residual) - spent - 1, 1)
    cell = unsorted(cells.lower.searchsorted(fit.sorted_x, "right") - 1, data.by_x[1])
    near = np.abs(cells.midrank - cells.midrank[:, None]) <= reach
    people = np.ones(len(cell)) if data.population is None else data.population
    totals = (np.bincount(cell, own, len(cells)) for own in (people * residual**2, people))
    variance = np.divide(*(near @ own for own in totals))
    shares = np.array([alpha / 2, 1 - alpha / 2])
    tails = stdtrit(free, shares)
    if len(residual) * alpha / 2 >= _ROWS_IN_A_TAIL:
        tails = np.quantile(residual / np.sqrt(variance[cell] + 1e-300), shares, method="weibull")
    return np.interp(x, cells.x, variance) * len(residual) / free, tails
