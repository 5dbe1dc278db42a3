"""Rounded values, turned back into the intervals that they stand for."""

from typing import Any

import numpy as np

from phreg._arrays import Bools, Floats, sums_by
from phreg.smoothing.robust import robust_spread

# In effective numbers. People round to fives and tens, so at those spacings three heaps will do.
_FEWEST_HEAPS, _FEWEST_ROUND_HEAPS = 3.5, 2.3
_CHANCE_TIES = 0.02  # of the rows; rounding that ties no more is far finer than any kernel
_COMMONEST = 12
_COMMON = 10  # a ripple shows only over so many values, of so many rows each
_LEAST_HEAP, _LEAST_HEAP_SHARE = 3, 1e-4  # less is a chance tie, and not worth a search
_TALLEST_RIPPLE = 2.5  # rounding twice at most doubles a count; the rest is room for chance
_SIXTH_DIFFERENCE = np.array([1.0, -6, 15, -20, 15, -6, 1])
# A Gaussian kernel of this many rounding steps smooths the steps away.
SMOOTH_IN_STEPS = 0.6


def in_canonical_order(sample: Floats) -> Floats:
    """Sort the rows, so that whatever is drawn for them cannot depend on their order."""
    return sample[np.lexsort(sample.T[::-1])]


def spread_ties(sample: Floats) -> tuple[Floats, Floats]:
    """Spread tied values evenly over their rounding cells.

    The result depends on the order of the rows, which the caller must fix. Also returns each
    column's typical rounding step, which is zero if it has few ties.
    """
    steps = np.zeros(sample.shape[1])
    tied = np.flatnonzero(np.mean(np.diff(np.sort(sample.T)) == 0, axis=1) > _CHANCE_TIES)
    if not len(tied):
        return sample, steps
    # A fixed shuffle keeps one column's offsets unrelated to the other columns.
    rng = np.random.default_rng(0)
    spread = sample.copy()
    for k in tied:
        shuffled = rng.permutation(len(spread))
        order = shuffled[np.argsort(spread[shuffled, k], kind="stable")]
        values, counts = distinct(spread[order, k])
        lower, width = rounding_cells(values, counts)
        rank = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        width = np.repeat(np.where(counts > 1, width, 0), counts)
        start = np.repeat(np.where(counts > 1, lower, values), counts)
        spread[order, k] = start + width * (rank + 0.5) / np.repeat(counts, counts)
        steps[k] = np.median(width)
    return spread, steps


def rounding_dispersion(values: Floats, counts: Floats) -> float:
    """How much more the counts of distinct values jump from one to the next than chance allows.

    Values rounded twice, such as inches turned into whole centimetres, leave such a ripple, and so
    do irregular heaps. It is no mode, so counts are deflated by this factor before they are tested.
    But a value too tall for a ripple on an even grid, as 12 years of schooling is, is real.
    """
    if np.count_nonzero(counts >= _COMMON) < _COMMON or heaping_period(values, counts):
        return 1.0
    width = rounding_cells(values, counts)[1]
    top, padded = counts.argmax(), np.r_[0, counts, 0]
    is_even = np.allclose(width[counts >= _COMMON], width[top], rtol=1e-3, atol=0)
    if is_even and counts[top] > _TALLEST_RIPPLE * max(padded[top], padded[top + 2]):
        return 1.0
    jumps = np.convolve(counts / width, _SIXTH_DIFFERENCE, "valid") ** 2
    ratio = jumps / np.convolve(counts / width**2, _SIXTH_DIFFERENCE**2, "valid")
    median = np.quantile(ratio, 0.5, weights=counts[3:-3], method="inverted_cdf") / 0.455
    return float(median) if median > 3 else 1.0


def in_point_mass(column: Floats) -> Bools:
    """Mark values, such as excess zeros, that are far commoner than rounding can explain."""
    values, counts = distinct(np.sort(column))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    return np.isin(column, values[counts > 10 + 10 * beside])


def distinct(ordered: Floats) -> tuple[Floats, Any]:
    """Distinct values and their counts, taking 0.1 + 0.2 and a single-precision 0.3 for 0.3."""
    spread = robust_spread(ordered[:: len(ordered) // 10_000 + 1]) or np.ptp(ordered)
    apart = np.diff(ordered) > np.clip(2e-7 * np.abs(ordered[1:]), 1e-12 * spread, 1e-4 * spread)
    starts = np.flatnonzero(np.append(True, apart))
    return ordered[starts], np.diff(starts, append=len(ordered))


def rounding_cells(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The lower end and width of each value's cell: halfway to its neighbours, holes apart."""
    period, values = heaping_period(values, counts), _on_their_first_grid(values, counts)
    gaps = np.diff(values)
    if len(gaps) > 1:
        beside = np.maximum(np.append(gaps[1:], 0), np.append(0, gaps[:-1]))
        gaps = np.where(gaps > 2.01 * beside, beside, gaps)
    below, above = np.append(gaps[:1], gaps) / 2, np.append(gaps, gaps[-1:]) / 2
    if period:
        below, above = np.maximum(below, period / 2), np.maximum(above, period / 2)
    return values - below, below + above


def _on_their_first_grid(values: Floats, counts: Floats) -> Floats:
    """Even out the common values, if rounding an even grid to a finer one could give them.

    Half inches turned into whole centimetres lie 1 or 2 apart, but each stands for 1.27.
    """
    rare, top = np.flatnonzero(counts < _COMMON), counts.argmax()
    first, stop = rare[rare <= top].max(initial=-1) + 1, rare[rare >= top].min(initial=len(counts))
    if stop - first < _COMMON:
        return values
    own, k = values[first:stop], np.arange(stop - first)
    even, gaps = own[0] + np.polyval(np.polyfit(k, own - own[0], 1), k), np.diff(own)
    if np.ptp(own - even) < np.ptp(gaps) <= 1.001 * gaps.min():
        return np.r_[values[:first], even, values[stop:]]
    return values


def heaping_period(values: Floats, counts: Floats) -> float:
    """The widest spacing of heaps, which arise when only some rows are rounded, as ages to fives.

    Heaps may nest: once those at fives are taken as values, those at tens may show among them.
    """
    if counts.max() < max(_LEAST_HEAP, _LEAST_HEAP_SHARE * counts.sum()) or not (
        found := _finest_heaps(values, counts)
    ):
        return 0.0
    period, origin = found
    place = (values - origin) / period
    below = np.floor(place + 1e-6)
    steps, positions = np.unique(np.r_[below, below + 1], return_inverse=True)
    # Each value is shared between the heaps on either side, which leaves a smooth density smooth.
    totals = sums_by(positions, np.r_[counts * (1 - place + below), counts * (place - below)])
    held = totals > 1e-3
    wider = heaping_period(steps[held], totals[held]) if 2 < held.sum() < len(values) else 0
    return period * max(wider, 1)


def _finest_heaps(values: Floats, counts: Floats) -> tuple[float, float] | None:
    """A spacing modulo which one remainder towers over a level floor, and one of its heaps."""
    # The two end values are left out, as a floor or a ceiling gathers rows without any rounding.
    beside, values, counts = (counts[:-2] + counts[2:]) / 2, values[1:-1], counts[1:-1]
    standing = np.maximum(np.sqrt(counts) - np.sqrt(beside), 0)  # in units of counting noise
    tied = np.flatnonzero(counts > 1)
    commonest = tied[np.argsort(-counts[tied], kind="stable")[:_COMMONEST]]
    tops = np.sort(values[commonest])
    # In a narrow sample the commonest values are neighbours, and tell no spacing.
    spikes = np.sort(values[tied[np.argsort(-standing[tied], kind="stable")[:3]]])
    periods = np.unique(np.r_[np.diff(tops), tops[2:] - tops[:-2], np.diff(spikes)])[::-1]
    # Where heaps nest, as at hours, halves and five minutes, the tallest hide the finest.
    if len(tied) > _COMMONEST and (step := _grid_step(values)):
        periods = np.append(periods, 5 * step)
    for period in periods:
        remainder = np.round((values - values[commonest[0]]) / period % 1 * 1000).astype(int) % 1000
        totals = np.bincount(remainder, counts)
        ranked = np.sort(totals[totals > 0])[::-1]
        if len(ranked) < 2:
            continue
        lead, floor_range = ranked[0] - ranked[1], np.ptp(ranked[2:]) if len(ranked) > 2 else 0
        on_heap = remainder == totals.argmax()
        heaps = standing[on_heap]
        fewest = _FEWEST_ROUND_HEAPS if len(ranked) in (5, 10) else _FEWEST_HEAPS
        several = heaps.sum() ** 2 > fewest * (heaps @ heaps)
        towering = counts[on_heap].sum() > 1.2 * beside[on_heap].sum()
        if (
            several
            and towering
            and lead > max(2.5 * np.sqrt(ranked[0] + ranked[1]), 3 * floor_range)
        ):
            return float(period), float(values[on_heap][0])
    return None


def _grid_step(values: Floats) -> float:
    """The step of the even grid that the values lie on, or 0 if there is none."""
    gaps = np.diff(values)
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    return float(step) if np.allclose(gaps / step, np.round(gaps / step), 0, 0.01) else 0.0
