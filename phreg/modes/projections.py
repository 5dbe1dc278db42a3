"""Clusters that differ in few directions, found by the test of one column on projections.

A kernel in several dimensions holds few rows, where a slab across the right direction holds many.
"""

import numpy as np

from phreg._arrays import Floats, sort_with_order
from phreg.modes.line import proved_windows
from phreg.modes.necks import FEWEST_IN_A_SLICE, Neck, Section
from phreg.modes.profile import Profile
from phreg.smoothing.domain import Domain
from phreg.smoothing.robust import not_far_out, robust_spread
from phreg.smoothing.tally import Points, Tally

_MOST_ROWS, _MOST_PAIRED = 5000, 500  # with more, the kernels see what a projection would
# These are set by benchmarks/modes.py.
_LOCALITY, _STEPS = 3, 3
_MISFIT = 0.1
_ALONG, _ACROSS = 0.18, 0.9  # a neck's kernel, in the peaks' distance and in the rows' spread


def clusters_in_projections(points: Points, blur: Floats, alpha: float) -> list[Floats]:
    """The rows of each cluster. Columns that were rounded get noise of the deviation `blur`."""
    order = sort_with_order(points.values[:, 0].copy())[1]
    some = points.take(order[:: (len(order) - 1) // _MOST_ROWS + 1])
    noise = np.random.default_rng(0).normal(size=some.values.shape)
    return _divided(some._replace(values=some.values + blur * noise), alpha)


def _divided(points: Points, alpha: float) -> list[Floats]:
    """Cut at the valleys of the first direction that has any. Each part gets its share of alpha."""
    n = len(points.mass)
    if n < 2 * FEWEST_IN_A_SLICE:
        return [points.values]
    turned = points._replace(values=points.values @ _directions(points.values))
    for k, column in enumerate(turned.values.T):
        if cuts := _cuts(turned, k, alpha):
            side = np.searchsorted(cuts, column)
            parts = [points.take(np.flatnonzero(side == own)) for own in np.unique(side)]
            return [own for part in parts for own in _divided(part, alpha * len(part.mass) / n)]
    return [points.values]


def _directions(values: Floats) -> Floats:
    """Uncorrelated ones, one a column, that no change of coordinates would alter.

    In the first, near rows differ least for its spread, as they do across clusters. A few steps of
    Newton's method then turn each towards its best split in two.
    """
    rows = values[not_far_out(values)]
    rows = rows[:: (len(rows) - 1) // _MOST_PAIRED + 1]
    white, strength, turn = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    if strength[-1] < 1e-9 * strength[0]:
        return turn[:, :0]
    white *= np.sqrt(len(rows))
    nearness = np.exp(-_LOCALITY / 2 * _squared_distances(white))
    axes = np.linalg.eigh((white.T * nearness.sum(axis=1) - white.T @ nearness) @ white)[1].T
    before = np.arange(1, len(rows))
    for k in np.tile(np.arange(len(axes)), _STEPS):
        ordered = np.sort(along := white @ axes[k])
        best = np.argmax(ordered.cumsum()[:-1] ** 2 / (before * before[::-1]))
        side = np.tanh(2 * (along - ordered[best : best + 2].mean()))
        axis = side @ white - 2 * np.sum(1 - side**2) * axes[k]
        axis -= axes[:k] @ axis @ axes[:k]
        axes[k] = axis / np.linalg.norm(axis)
    return ((axes / strength) @ turn).T


def _cuts(points: Points, k: int, alpha: float) -> list[float]:
    """The valleys that column k shows at its share of alpha, and that are no mere necks."""
    (along, order), d = sort_with_order(points.values[:, k].copy()), points.values.shape[1]
    scale = points.mass.sum() / points.variance.sum()  # so that both sum to the effective size
    totals = np.ones(len(along)), scale * points.mass[order], scale**2 * points.variance[order]
    tally, cuts = Tally(along[:, None], *totals, Domain.open(1)), list[float]()
    middles = proved_windows(tally, Profile.of(tally), 0, alpha / d).mean(axis=1)
    for before, cut, after in zip(middles[::2], middles[1::2], middles[2::2], strict=False):
        sigma = _ACROSS * np.array([robust_spread(column) for column in points.values.T])
        sigma[k] = _ALONG * (after - before)
        valley, *peaks = (
            Section.around(points, _ridge(points.values, k, own, sigma), sigma, np.zeros(d), axis)
            for own, axis in ((cut, k), (before, None), (after, None))
        )
        cuts += [cut] * int(Neck.of(valley, peaks, _MISFIT).pvalue <= alpha)
    return cuts


def _ridge(values: Floats, k: int, position: float, sigma: Floats) -> Floats:
    """Where the rows near a position on column k are thickest, by mean shift from the best row."""
    along = ((values[:, k] - position) / sigma[k]) ** 2
    rows = values[np.argsort(along)[: np.clip(np.sum(along < 2), FEWEST_IN_A_SLICE, _MOST_PAIRED)]]
    rows[:, k] = position
    rows /= sigma
    place = rows[np.exp(-_squared_distances(rows) / 4).sum(axis=1).argmax()]
    for _ in range(_STEPS):
        place = np.average(rows, 0, np.exp(-np.square(rows - place).sum(axis=1) / 4))
    return place * sigma


def _squared_distances(rows: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.minimum(cdist(rows, rows, "sqeuclidean"), 200)
