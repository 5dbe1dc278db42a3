"""Which peaks of a ladder of scales are modes: those that stand out, and are parted by no neck."""

from functools import cache

import numpy as np

from phreg._arrays import Bools, Floats, Ints
from phreg.modes.found import label_rest_by_nearest
from phreg.modes.ladder import Scale
from phreg.modes.necks import Neck, Section
from phreg.smoothing.counting_noise import root_difference, threshold
from phreg.smoothing.tally import Points

# These are set by benchmarks/modes.py.
_SHARE = 0.4  # of alpha, as the projections spend some too
_LEAST_Z = 0.5  # of a projected cluster's bar, lest the cut-off tail of another pass for one


def collect_modes(
    scales: list[Scale], points: Points, clusters: list[Floats], alpha: float
) -> tuple[Floats, Ints]:
    """From fine to coarse, add a mode for each significant basin that holds none yet.

    The rows of any `clusters` are known to hold a mode each. Returns a point in each mode, and the
    coarsest scale at which it has a basin to itself.
    """
    least_score = threshold(points.mass.sum(), _SHARE * alpha)
    seeds, separate_from = np.empty((0, points.values.shape[1])), list[int]()
    known = [_highest_of(clusters, scale) for scale in scales]
    clearest = np.argmax(list(map(len, known)))  # the coarsest that parts the most clusters
    for rung, scale in reversed(list(enumerate(scales))):
        lead = scale.scores - least_score
        if rung == clearest:
            lead[known[rung]] = np.inf
        if len(bars := np.flatnonzero(lead > 0)) > 1:
            is_new = ~np.isin(np.arange(len(bars)), _homes(scale, bars, seeds))
            bars = bars[~_behind_necks(scale, bars, lead[bars], is_new, points, alpha)]
        if len(bars) < 2 and (rung or separate_from):
            continue
        home = _homes(scale, bars, seeds)
        for basin, place in enumerate(scale.lattice.positions(scale.tree.birth[bars])):
            held = np.flatnonzero(home == basin)
            if len(held) == 0:
                seeds, separate_from = np.vstack((seeds, place)), [*separate_from, rung]
            elif len(held) == 1:
                separate_from[held[0]] = rung
    return seeds, np.array(separate_from)


def _highest_of(clusters: list[Floats], scale: Scale) -> list[int]:
    """The distinct bars that the clusters' highest rows drain to."""
    cells = map(scale.lattice.nearest, clusters if len(clusters) > 1 else ())
    bars = {scale.tree.basin[own[np.argmax(scale.counts[own] * (own >= 0))]] for own in cells}
    return [bar for bar in bars if bar >= 0 and scale.z[bar] > _LEAST_Z]


def _homes(scale: Scale, bars: Ints, seeds: Floats) -> Ints:
    """Which of the bars' territories each seed lies in."""
    peaks, cells = scale.tree.birth[bars], scale.lattice.nearest(seeds)
    home = np.where(cells >= 0, scale.territory_of_cells(peaks)[cells], -1)
    return label_rest_by_nearest(home, seeds, scale.lattice.positions(peaks))


def _behind_necks(
    scale: Scale, bars: Ints, lead: Floats, is_new: Bools, points: Points, alpha: float
) -> Bools:
    """Mark the bars that only a neck parts from a higher one, or whose `lead` it would explain."""
    tree, lattice, found = scale.tree, scale.lattice, np.zeros(len(bars), bool)
    periods = lattice.cell * lattice.turns

    @cache
    def section(cell: int) -> Section:
        return Section.around(points, lattice.positions(np.array([cell]))[0], scale.sigma, periods)

    pairs = np.sort(tree.territories(bars)[tree.meetings])
    higher, lower = pairs.T
    doubted = (higher != lower) & (is_new[higher] | is_new[lower]) & np.isfinite(lead[lower])
    for saddle, pair in zip(tree.saddles[doubted], pairs[doubted], strict=True):
        # The more of the sample a cylinder holds, the less it follows the shape.
        valley, peaks = section(saddle), list(map(section, tree.birth[bars[pair]]))
        neck = Neck.of(valley, peaks, valley.rows.mass[valley.middle].sum() / points.mass.sum())
        count = scale.counts[saddle]
        explained = root_difference(count * neck.narrowing, count)
        found[pair[1]] |= neck.pvalue > alpha or explained >= lead[pair[1]]
    return found
