"""Where a turn of the curve (order 1) or of its slope (order 2) lies, inside proved bounds.

The interval is the hull of three confidence sets, since each alone fails on some shape: where a
local polynomial's derivative could be zero, and the profile likelihoods of a corner and of two
half parabolas.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from phreg._arrays import Bools, Floats
from phreg.regression.covariance.moments import Whitening, diagonal, plus, quadratic_forms
from phreg.regression.curve.intervals import Intervals

# All three are set by benchmarks/sizes.py.
WIDENING = 1.5  # of the bandwidth, for each order of derivative
_MARGIN = 0.15  # of the bounds' width: the data beyond them that the two models also fit
_CANDIDATES = 160

_NARROWINGS = 0.5 ** np.arange(7)  # any finer would fall between the candidates


def locate(
    intervals: Intervals, order: int, sign: int, lower: float, upper: float, alpha: float
) -> tuple[float, float, float]:
    """The place of a maximum (sign 1) or minimum, and its confidence limits."""
    smoother, cells = intervals.smoother, intervals.smoother.cells
    knots = np.unique(np.r_[lower, cells.x.clip(lower, upper), upper])
    mass = np.interp(knots, cells.x, cells.weight.cumsum() - cells.weight / 2)
    along = (knots - lower) / (upper - lower) + (mass - mass[0]) / (np.ptp(mass) or 1)
    points = np.interp(np.linspace(0, along[-1], _CANDIDATES), along, knots)

    bandwidth = min(smoother.bandwidth * WIDENING**order, smoother.support.length(lower, upper))
    for narrowing in _NARROWINGS:  # a kernel that smooths a proved flank away is too wide
        wider = replace(smoother, bandwidth=narrowing * (bandwidth or smoother.bandwidth))
        weights = wider.polynomial(points, order + 2, order)
        weights /= np.abs(weights).sum(axis=1, keepdims=True) + 1e-300
        se, df, _ = intervals.covariance.moments(weights)
        t = sign * weights @ cells.y / (se + 1e-300)
        if (np.maximum.accumulate(t)[t < 0] > 0).any():
            break
    # The best split into a rise and a fall weighs each point by the data behind it.
    gained = np.cumsum((t[1:] + t[:-1]) * np.diff(np.interp(points, knots, mass)))
    allowed = smoother.support.holds(points[1:-1])
    best = 1 + int(np.argmax(np.where(allowed | ~allowed.any(), gained[:-1], -np.inf)))
    clear = np.abs(t) > -stdtrit(df, alpha / 2)
    first, last = _nearest(clear & (t > 0), clear & (t < 0), best)

    # What the sandwich adds to the model's variance at the turn is added to the profiles' too.
    modelled = quadratic_forms(weights[[best]], intervals.covariance.total)[0] + 1e-300
    slack = stdtrit(df[best], alpha / 2) ** 2 * max(se[best] ** 2 / modelled, 1)
    for misfit in _profiles(intervals, order, sign, points, points[best]):
        if np.isfinite(misfit.min()):
            near = np.flatnonzero(misfit <= misfit.min() + slack)
            first, last = min(first, near[0]), max(last, near[-1])

    # No model may carry the turn past a point where the curve is clearly lower than at `best`. The
    # narrower kernel, and half the alpha, keep a rounded-off corner from counting as such a point.
    narrower = replace(wider, bandwidth=wider.bandwidth / 2)
    heights = narrower.polynomial(points, order + 1, order - 1)
    drop = (heights[best] - heights) / (np.abs(heights[best]).sum() + 1e-300)
    se, df, _ = intervals.covariance.moments(drop)
    lower_there = sign * drop @ cells.y > -stdtrit(df, alpha / 4) * se
    earliest, latest = _nearest(lower_there, lower_there, best)
    first, last = max(first, earliest), min(last, latest)
    if last - first > 2 and (earliest == best - 1 or latest == best + 1):
        # The narrower kernel still climbs at `best`, so its own summit is the better estimate.
        best = first + 1 + int(np.argmax(sign * heights[first + 1 : last] @ cells.y))
    return points[best], points[first], points[last]


def _nearest(before: Bools, after: Bools, k: int) -> tuple[int, int]:
    """The last point marked `before` point k and the first marked `after` it, or else the ends."""
    later = k + 1 + np.flatnonzero(after[k + 1 :])
    return np.flatnonzero(before[:k]).max(initial=0), later.min(initial=len(after) - 1)


def _profiles(
    intervals: Intervals, order: int, sign: int, points: Floats, turn: float
) -> list[Floats]:
    """Each model's generalised sum of squares with its summit at each point, per unit misfit."""
    cells, width = intervals.smoother.cells, points[-1] - points[0]
    near = np.abs(cells.x - (points[0] + points[-1]) / 2) <= (0.5 + _MARGIN) * width
    covariance = intervals.covariance.total
    variance = diagonal(covariance)
    # The models are only local, so no quiet stretch may count for more than the data at the turn.
    floor = np.interp(turn, cells.x, variance * cells.weight) / cells.weight
    own = covariance[near] if covariance.ndim == 1 else covariance[np.ix_(near, near)]
    whiten = Whitening(plus(own, np.maximum(floor - variance, 0)[near]))

    offset = (cells.x[near, None] - points) / width
    trend = np.linalg.qr(whiten(offset[:, :1] ** np.arange(order)))[0]

    def detrended(columns: Floats) -> Floats:
        white = whiten(columns)
        return white - trend @ (trend.T @ white)

    y, profiles = detrended(sign * cells.y[near, None]), []
    for power in (order, order + 1):
        # Each side falls away from the summit, so its coefficient is positive.
        left = (-1) ** order * detrended(np.maximum(-offset, 0) ** power)
        right = -detrended(np.maximum(offset, 0) ** power)
        ll, lr, rr = (
            np.einsum("ij,ij->j", *own) for own in [(left,) * 2, (left, right), (right,) * 2]
        )
        on_left, on_right, determinant = y.T @ left, y.T @ right, ll * rr - lr**2
        determinant[determinant <= 1e-12 * ll * rr] = np.inf
        a, b = (
            (rr * on_left - lr * on_right) / determinant,
            (ll * on_right - lr * on_left) / determinant,
        )
        misfit = np.square(y - a * left - b * right).sum(axis=0)
        misfit[np.minimum(a, b)[0] <= 0] = np.inf
        free = len(y) - order - 3
        profiles.append(misfit / np.clip(misfit.min() / free if free > 0 else 1, 1, 1e300))
    return profiles
