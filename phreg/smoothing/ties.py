"""Rounded values, turned back into the intervals that they stand for."""

import numpy as np

from phreg._arrays import Bools, Floats, Ints, run_starts
from phreg.smoothing.robust import robust_spread

_FEWEST_HEAPS = 3.5
_COMMONEST = 12
_SIXTH_DIFFERENCE = np.array([1.0, -6, 15, -20, 15, -6, 1])
# A Gaussian kernel of this many rounding steps smooths the steps away.
SMOOTH_IN_STEPS = 0.6


def in_canonical_order(sample: Floats) -> Floats:
    """Sort the rows, so that whatever is drawn for them cannot depend on their order."""
    return sample[np.lexsort(sample.T[::-1])]


def spread_ties(sample: Floats) -> tuple[Floats, Floats]:
    """Spread tied values evenly over their rounding cells; the rows come back in another order.

    Also returns each column's typical rounding step, which is zero if it has few ties.
    """
    steps = np.zeros(sample.shape[1])
    tied = [k for k, column in enumerate(sample.T) if (np.diff(np.sort(column)) == 0).any()]
    if not tied:
        return sample, steps
    # A fixed shuffle keeps one column's offsets unrelated to the other columns.
    rng = np.random.default_rng(0)
    spread = in_canonical_order(sample)
    for k in tied:
        shuffled = rng.permutation(len(spread))
        order = shuffled[np.argsort(spread[shuffled, k], kind="stable")]
        values, counts = _distinct(spread[order, k])
        lower, width = _rounding_cells(values, counts)
        rank = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        width = np.repeat(np.where(counts > 1, width, 0), counts)
        start = np.repeat(np.where(counts > 1, lower, values), counts)
        spread[order, k] = start + width * (rank + 0.5) / np.repeat(counts, counts)
        steps[k] = np.median(width)
    return spread, steps


def rounding_dispersion(sample: Floats) -> float:
    """How much more a single column's counts jump from value to value than chance allows.

    Values rounded twice, such as inches turned into whole centimetres, leave such a ripple. It is
    no mode, so counts are deflated by this factor before they are tested.
    """
    if sample.shape[1] > 1:
        return 1.0
    values, counts = _distinct(np.sort(sample[:, 0]))
    if np.count_nonzero(counts >= 10) < 10 or _heaping_period(values, counts):
        return 1.0
    width = _rounding_cells(values, counts)[1]
    jumps = np.convolve(counts / width, _SIXTH_DIFFERENCE, "valid") ** 2
    ratio = jumps / np.convolve(counts / width**2, _SIXTH_DIFFERENCE**2, "valid")
    median = np.quantile(ratio, 0.5, weights=counts[3:-3], method="inverted_cdf") / 0.455
    return float(median) if median > 3 else 1.0


def in_point_mass(column: Floats) -> Bools:
    """Mark values, such as excess zeros, that are far commoner than rounding can explain."""
    values, counts = _distinct(np.sort(column))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    return np.isin(column, values[counts > 10 + 10 * beside])


def _distinct(ordered: Floats) -> tuple[Floats, Ints]:
    """Distinct values and their counts, taking 0.1 + 0.2 and a single-precision 0.3 for 0.3."""
    spread = robust_spread(ordered)
    apart = np.diff(ordered) > np.clip(2e-7 * np.abs(ordered[1:]), 1e-12 * spread, 1e-4 * spread)
    starts = run_starts(np.append(0, apart.cumsum()))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _rounding_cells(values: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """The lower end and width of each value's cell: halfway to its neighbours, holes apart."""
    gaps = np.diff(values)
    if len(gaps) > 1:
        beside = np.maximum(np.append(gaps[1:], 0), np.append(0, gaps[:-1]))
        gaps = np.where(gaps > 2.01 * beside, beside, gaps)
    below, above = np.append(gaps[:1], gaps) / 2, np.append(gaps, gaps[-1:]) / 2
    if period := _heaping_period(values, counts):
        below, above = np.maximum(below, period / 2), np.maximum(above, period / 2)
    return values - below, below + above


def _heaping_period(values: Floats, counts: Ints) -> float:
    """The spacing of heaps, which arise when only some rows are rounded, as ages are to fives.

    Modulo that spacing, one remainder towers over a level floor, and several heaps share it.
    """
    beside = np.convolve(counts, [0.5, 0, 0.5], "full")[1:-1]
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST]
    for period in np.unique(np.diff(np.sort(values[commonest])))[::-1]:
        remainder = np.round((values - values[commonest[0]]) / period % 1 * 1000).astype(int) % 1000
        totals = np.bincount(remainder, counts)
        ranked = np.sort(totals[totals > 0])[::-1]
        if len(ranked) < 2:
            continue
        lead, floor_range = ranked[0] - ranked[1], np.ptp(ranked[2:]) if len(ranked) > 2 else 0
        on_heap = remainder == totals.argmax()
        heaps = counts[on_heap].astype(float)
        several = heaps.sum() ** 2 / (heaps @ heaps) >= _FEWEST_HEAPS
        towering = heaps.sum() > 1.2 * beside[on_heap].sum()
        if (
            several
            and towering
            and lead > max(2.5 * np.sqrt(ranked[0] + ranked[1]), 3 * floor_range)
        ):
            return float(period)
    return 0.0
