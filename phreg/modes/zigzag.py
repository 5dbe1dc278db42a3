"""Counting one column's modes from confidence bounds on the density in windows of any width.

A window's mass over its length is the density's average there. A high window before a low one
before a high one proves two modes, as in Dümbgen and Walther (2008).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from phreg._arrays import Bools, Floats, Ints
from phreg.modes.profile import Profile
from phreg.smoothing.counting_noise import LINE_THRESHOLDS, threshold

# A window's squared critical z is the calibrated threshold plus the least of three penalties, each
# a constant and a multiple of a logarithm: for wide windows, for narrow ones, and for those near an
# end of the sample, where few fit. benchmarks/modes.py balances them.
_WIDE, _NARROW, _NEAR_AN_END = (0.0, 5.0), (6.0, 2.0), (3.5, 3.0)
_WIDE_SHARE = 0.25  # of the rows: wider windows pay nothing
_ROWS_IN_A_GAP = 4  # a gap is penalised as if it held these too
# On a shelf beside a clearly higher peak, a false one needs only two windows to err, not three.
_TOWERING = 6.0  # standard errors
# Added to the threshold: for the places that a shelf's rows offer, and times its share of all rows.
_PER_LOG_ROW, _FEW_ROWS, _ON_A_SHELF = 0.6, 100, 3.5
_MARGIN = 0.92  # times alpha, as the table is simulated and interpolated
_SURER = 12.0  # added to the threshold; set by the coverage of the intervals
_TAIL_LEVEL = 0.8  # of the density between the quartiles
_POOLED_KNOTS = 25


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows from knot `first` to knot `last`, in order of the latter.

    `count` is their effective number of rows, and `rank` that up to the nearer end. Of the
    sample's effective `rows`, `size` may share one flat top.
    """

    first: Ints
    last: Ints
    density: Floats
    count: Floats
    rank: Floats
    rows: float
    size: float

    @classmethod
    def of(cls, knots: Profile, size: float, dispersion: float, circular: bool) -> Windows:
        first, last = _layout(len(knots.x))
        mass, variance = (own[last] - own[first] for own in (knots.mass, knots.variance))
        # What a row weighs is pooled, as a window's own few rows may all be light.
        k, top = np.arange(len(knots.x)), len(knots.x) - 1
        before, after = np.maximum(k - _POOLED_KNOTS, 0), np.minimum(k + _POOLED_KNOTS, top)
        pooled = (knots.variance[after] - knots.variance[before]) / (
            knots.mass[after] - knots.mass[before] + 1e-300
        )
        row = (
            np.maximum(variance / (mass + 1e-300), (pooled[first] + pooled[last]) / 2) * dispersion
        )
        count = np.maximum(mass / row, 1e-9)
        rank = (
            np.minimum(knots.mass[last] - knots.mass[0], knots.mass[-1] - knots.mass[first]) / row
        )
        density = count * row / (knots.x[last] - knots.x[first])
        rank, tails = (np.full(len(rank), size), 0.0) if circular else (rank, _in_tails(knots))
        return cls(
            first, last, density, count, rank, size / dispersion, (size - tails) / dispersion
        )

    def bounds(self, critical: float) -> tuple[Floats, Floats]:
        """Lower and upper bounds, from Wilson and Hilferty's form of the gamma distribution."""
        ends = []
        for side, gap in ((-1, 0), (1, _ROWS_IN_A_GAP)):
            count, rows = np.maximum(self.count, 1 if gap else 0.1), self.count + gap
            rarity = np.log(np.maximum(_WIDE_SHARE * self.size / rows, 1))
            penalty = np.minimum(*(start + rate * rarity for start, rate in (_WIDE, _NARROW)))
            at_end = _NEAR_AN_END[0] + _NEAR_AN_END[1] * np.log(np.maximum(self.rank / rows, 1))
            z = np.sqrt(np.maximum(critical + np.minimum(penalty, at_end), 0))
            root = np.maximum(1 - 1 / (9 * count) + side * z / (3 * np.sqrt(count)), 0)
            ends.append(self.density * count / self.count * root**3)
        return ends[0], ends[1]

    def zigzag(self, lower: Floats, upper: Floats, allowed: Bools, most: int = 10**6) -> list[int]:
        """The most highs and lows in turn that are proved, each the best between its neighbours."""
        before = self.last.searchsorted(self.first, "right") - 1
        found: list[int] = []
        side, open_ = 1, allowed
        while len(found) < most:
            own, other = (lower, upper) if side > 0 else (-upper, -lower)
            own = np.where(open_, own, -np.inf)
            best = np.append(np.maximum.accumulate(own), -np.inf)
            beaten = allowed & (other < best[before])
            if not beaten.any():
                found += [int(own.argmax())] * (side > 0)
                break
            found.append(int(own[: before[beaten.argmax()] + 1].argmax()))
            open_ = allowed & (self.first >= self.last[found[-1]]) & (other < own[found[-1]])
            side = -side
        ends = [0, *self.last[found]]
        starts = [*self.first[found], self.last[-1]]
        for k in range(len(found)):
            between = allowed & (self.first >= ends[k]) & (self.last <= starts[k + 1])
            found[k] = int(np.where(between, -upper if k % 2 else lower, -np.inf).argmax())
            ends[k + 1] = self.last[found[k]]
        return found


def peaks_and_valleys(windows: Windows, alpha: float, knots_a_turn: int = 0) -> list[int]:
    """The windows of the modes and of the valleys between them; on a circle, one more valley.

    The threshold is that of a uniform sample, which suits peaks of like height.
    """
    size = max(windows.size, 1)
    critical = threshold(size, _MARGIN * alpha, LINE_THRESHOLDS)
    bounds = windows.bounds(critical)
    cut, found = _proved(windows, bounds, knots_a_turn)
    if _towers(windows.density[found], windows.count[found]):
        # The shelf is what is left by the window of most excess mass over the lowest peak.
        excess = windows.count * (1 - windows.density[found[::2]].min() / windows.density)
        summit = windows.count[np.where(windows.count < windows.rows, excess, 0).argmax()]
        shelf = replace(windows, size=windows.rows - summit)
        lower, upper = shelf.bounds(critical + _ON_A_SHELF * shelf.size / windows.rows)
        bounds = windows.bounds(critical + _PER_LOG_ROW * np.log(max(shelf.size / _FEW_ROWS, 1)))
        wider = np.minimum(lower, bounds[0]), np.maximum(upper, bounds[1])
        cut, found = _proved(windows, wider, knots_a_turn)
    # A narrow window may be the best by luck. A mode is described by a surer one around it.
    surer, first, last = windows.bounds(critical + _SURER)[0], windows.first, windows.last
    starts = [last[cut[0]] if cut else 0, *last[found[1::2]]]
    stops = [*first[found[1::2]], first[cut[0]] + knots_a_turn if cut else last[-1]]
    for k, start, stop in zip(range(0, len(found), 2), starts, stops, strict=True):
        around = (first >= start) & (first <= first[found[k]]) & (last >= last[found[k]])
        best = int(np.where(around & (last <= stop), surer, -1).argmax())
        found[k] = best if surer[best] > surer[found[k]] else found[k]
    return cut + found


def _towers(density: Floats, count: Floats) -> bool:
    """Whether the highest of a zigzag's windows is far above the others, taken together."""
    top, rest = density.argmax(), np.arange(len(count)) != density.argmax()
    if not rest.any():
        return False
    lead = np.log(density[top] * np.average(1 / density[rest], None, count[rest]))
    return bool(lead > _TOWERING * np.sqrt(1 / count[top] + 1 / count[rest].sum()))


def _proved(
    windows: Windows, bounds: tuple[Floats, Floats], knots_a_turn: int
) -> tuple[list[int], list[int]]:
    """The window at which a circle is cut, and the zigzag."""
    lower, upper = bounds
    allowed, cut = np.ones(len(lower), bool), []
    if knots_a_turn:  # cutting at the lowest window closes the circle with a proved valley
        fits = (windows.first < knots_a_turn) & (2 * (windows.last - windows.first) < knots_a_turn)
        cut = [int(np.where(fits, upper, np.inf).argmin())]
        start, stop = windows.last[cut], windows.first[cut] + knots_a_turn
        allowed = (windows.first >= start) & (windows.last <= stop)
    return cut, windows.zigzag(lower, upper, allowed)


def _in_tails(knots: Profile) -> float:
    """The mass in tails that are clearly lower than the middle, so cannot share a flat top."""
    mass, total = knots.mass - knots.mass[0], 0.0
    quartiles = np.interp([mass[-1] / 4, 3 * mass[-1] / 4], mass, knots.x)
    level = _TAIL_LEVEL * mass[-1] / 2 / (quartiles[1] - quartiles[0])
    for reach, held in ((knots.x - knots.x[0], mass), (knots.x[-1] - knots.x, mass[-1] - mass)):
        k = np.where(held < mass[-1] / 4, level * reach - held, -np.inf).argmax()
        total += held[k] * (level * reach[k] - held[k] > 3 * np.sqrt(level * reach[k]))
    return total


@lru_cache(maxsize=16)
def _layout(n_knots: int) -> tuple[Ints, Ints]:
    """Lengths grow by 15%, and each steps by an eighth of itself."""
    lengths = np.unique(np.round(1.15 ** np.arange(np.log(n_knots) / np.log(1.15))).astype(int))
    lengths = lengths[lengths < n_knots]
    starts = [np.r_[: n_knots - 1 - k : max(k // 8, 1), n_knots - 1 - k] for k in lengths]
    first = np.concatenate(starts)
    last = first + np.repeat(lengths, list(map(len, starts)))
    order = np.argsort(last, kind="stable")
    return first[order], last[order]
