"""The default method for one column: count the modes, then describe each at its own scale."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import ndtri

from phreg._arrays import Floats, Ints
from phreg.modes.found import Found
from phreg.modes.profile import Profile
from phreg.modes.zigzag import Windows, peaks_and_valleys
from phreg.smoothing.tally import Tally
from phreg.smoothing.ties import SMOOTH_IN_STEPS
from phreg.topology import line_persistence

_BANDWIDTHS_PER_WINDOW = 4  # a Gaussian kernel has 95% of its mass within so many
_NARROWINGS = 1, 0.7, 0.5, 0.35  # by √2, until a kernel no longer blurs one rounding step
_GRID = 300
_DETAIL = 16  # times the test's knots are smoothed, which is all rows up to 4,000


def find_modes_on_line(tally: Tally, rows: Floats, alpha: float) -> Found:
    """Count and locate the modes and label the rows, with P(too many) at most alpha."""
    domain = tally.domain
    period = float(domain.length[0]) if domain.circular[0] else 0.0
    if not period and _leans_left(tally):  # so that a negated column gets the same count
        mirrored = tally.mirrored()
        profile = Profile.of(mirrored)
        profile, ends = profile.mirrored(), -proved_windows(mirrored, profile, 0, alpha)[::-1, ::-1]
    else:
        profile = Profile.of(tally)
        ends = proved_windows(tally, profile, period, alpha)
    profile, bounds, extent = profile.thinned(_DETAIL), domain.limits[0], domain.limits[0]
    if period:
        start = ends[0].mean()
        profile, bounds = profile.repeated(period, tally, range(-1, 4)), np.array([-np.inf, np.inf])
        ends, extent, rows = (
            ends[1:],
            np.array([start, start + period]),
            start + (rows - start) % period,
        )
    x, density, variance, peaks = _described(profile, ends, extent, bounds)
    # A mode's basin ends where the density is lowest before the next.
    saddles = np.array([_lowest(density, *pair) for pair in pairwise(peaks)], int)
    edges = np.r_[0, saddles, len(x) - 1]
    birth, death = _bars(density, peaks, edges)
    # The interval spans the points that are not clearly lower than the mode.
    z, intervals = -ndtri(alpha / 2), []
    for peak, first, last in zip(peaks, edges, edges[1:], strict=False):
        own = np.arange(first, last + 1)
        own = own[density[peak] - density[own] <= z * np.sqrt(variance[own] + variance[peak])]
        intervals.append([max(own[0] - 1, first), min(own[-1] + 1, last)])
    places, cuts = x[:, None], _cuts(x, density, variance, peaks, saddles, period, z)
    return Found(
        birth=density[birth] / tally.size,
        death=np.minimum(density[death], density[birth]) / tally.size,
        birth_place=places[birth],
        death_place=places[death],
        n_modes=len(peaks),
        labels=x[saddles].searchsorted(rows),
        axes=[x],
        density=density / tally.size,
        lower=places[np.array(intervals)[:, 0]],
        upper=places[np.array(intervals)[:, 1]],
        cuts=cuts,
    )


def _cuts(
    x: Floats,
    density: Floats,
    variance: Floats,
    peaks: Ints,
    saddles: Ints,
    period: float,
    z: float,
) -> Floats:
    """Each saddle, in the span of the points that are not clearly higher than the lowest."""
    if period and len(peaks) > 1:  # the circle was cut open in one more valley
        saddles, peaks = np.r_[saddles, len(x) - 1], np.r_[peaks, peaks[0] + len(x)]
        x, density, variance = np.r_[x, x + period], np.tile(density, 2), np.tile(variance, 2)
    found = []
    for saddle, (first, last) in zip(saddles, pairwise(peaks), strict=True):
        own, lowest = np.arange(first, last + 1), _lowest(density, first, last)
        own = own[density[own] - density[lowest] <= z * np.sqrt(variance[own] + variance[lowest])]
        ends = min(max(own[0] - 1, first), saddle), max(min(own[-1] + 1, last), saddle)
        found.append(x[[saddle, *ends]])
    return np.reshape(found, (-1, 3))


def _described(
    profile: Profile, ends: Floats, extent: Floats, bounds: Floats
) -> tuple[Floats, Floats, Floats, Ints]:
    """A grid, the density and its variance there, and the summit near each mode's window."""
    tops, valleys = ends[::2], ends[1::2].mean(axis=1)
    widths = np.maximum(
        np.diff(tops)[:, 0] / _BANDWIDTHS_PER_WINDOW, SMOOTH_IN_STEPS * profile.step
    )
    x = _grid(profile, tops, valleys, widths, extent)
    limits: Any = x.searchsorted(np.r_[x[0], valleys, np.inf])
    near = x.searchsorted(tops + widths[:, None] * [-2, 2]).clip(
        limits[:-1, None], limits[1:, None] - 1
    )
    # A kernel that smooths a proved mode away is narrowed.
    for narrowing in _NARROWINGS:
        density, variance = _smooth(profile, x, tops.mean(axis=1), narrowing * widths, bounds)
        padded = np.r_[0, density, 0]
        is_top = density >= np.maximum(padded[:-2], padded[2:])
        if all(is_top[a : b + 1].any() for a, b in near):
            break
    ranked = density + density.max() * is_top
    return x, density, variance, np.array([a + ranked[a : b + 1].argmax() for a, b in near])


def proved_windows(tally: Tally, profile: Profile, period: float, alpha: float) -> Floats:
    """The ends of the windows of `peaks_and_valleys`, one row each."""
    knots, a_turn = profile.thinned(), 0
    if period:
        knots = knots.repeated(period, tally, range(3))
        a_turn = int(np.sum(knots.x > knots.x[-1] - period * (1 - 1e-9)))
    windows = Windows.of(knots, tally.size, tally.dispersion, bool(period))
    found = peaks_and_valleys(windows, alpha, a_turn)
    return knots.x[np.c_[windows.first[found], windows.last[found]]]


def _leans_left(tally: Tally) -> bool:
    """Whether the mean lies below the middle of the range."""
    values = tally.values[:, 0]
    return bool(tally.mass @ (values - values[0]) < tally.mass @ (values[-1] - values))


def _grid(
    profile: Profile, tops: Floats, valleys: Floats, widths: Floats, extent: Floats
) -> Floats:
    """Points evenly spaced in x, in mass, and around each mode."""
    ends = np.clip(profile.x[[0, -1]] + 4 * widths[[0, -1]] * [-1, 1], *extent)
    (first, last), (lowest, highest) = ends, np.interp(ends, profile.x, profile.mass)
    by_mass = np.interp(np.linspace(lowest, highest, _GRID), profile.mass, profile.x)
    reach = tops + widths[:, None] * [-4, 4]
    around = np.linspace(reach[:, 0], reach[:, 1], _GRID // 3).ravel()
    x = np.r_[np.linspace(first, last, _GRID), by_mass, around, valleys]
    return np.unique(x.clip(first, last))


def _smooth(
    profile: Profile, x: Floats, centres: Floats, widths: Floats, bounds: Floats
) -> tuple[Floats, Floats]:
    """The bandwidth passes from each mode's to the next, and grows where rows are sparse."""
    bandwidth = np.exp(np.interp(x, centres, np.log(widths)))
    bandwidth = np.minimum(np.maximum(bandwidth, 1e-12 * np.abs(x)), (bounds[1] - bounds[0]) / 8)
    pilot = profile.smoothed(x, 2 * bandwidth, bounds) + 1e-300
    relative = np.interp(x, centres, np.interp(centres, x, pilot)) / np.maximum(
        pilot, 1e-9 * pilot.max()
    )
    # Far from every mode the density has no detail that was shown.
    spread = np.std(np.interp(np.linspace(0, profile.mass[-1], 50), profile.mass, profile.x))
    far = np.abs(x[:, None] - centres).min(axis=1) / (2 * _BANDWIDTHS_PER_WINDOW)
    far = np.minimum(far, spread * profile.mass[-1] ** -0.2)
    bandwidth = np.maximum(bandwidth * (relative**0.25).clip(1, 2), far)
    return profile.smoothed(x, bandwidth, bounds), profile.smoothed(x, bandwidth, bounds, 2)


def _lowest(density: Floats, first: int, last: int) -> int:
    """The middle one of the lowest points between two, which are many in a gap."""
    between = density[first : last + 1]
    lowest = np.flatnonzero(between <= between.min() + 1e-12 * between.max())
    return first + int(lowest[len(lowest) // 2])


def _bars(density: Floats, peaks: Ints, edges: Ints) -> tuple[Ints, Ints]:
    """The points of birth and death of the modes in order, and then of the lesser bars."""
    deaths, rank = [], np.argsort(np.argsort(density[peaks], kind="stable"))
    for k in range(len(peaks)):
        higher = np.flatnonzero(rank > rank[k])
        ways = [edges[j + 1 : k + 1] for j in higher[higher < k][-1:]]
        ways += [edges[k + 1 : j + 1] for j in higher[higher > k][:1]]
        passes = [way[density[way].argmin()] for way in ways] or [density.argmin()]
        deaths.append(max(passes, key=density.__getitem__))
    levels = (density / density.max()).round(9)  # or round-off would make bars
    lesser = [np.array(line_persistence(levels[a : b + 1]))[:, 1:] + a for a, b in pairwise(edges)]
    birth, death = np.hstack([[peaks, deaths], *lesser])
    return birth, death
