"""Bars that the true slope provably has.

A window's contrast of y, over that of x, estimates a positive average of the true slope. So the
slope reaches the window's lower bound somewhere in it, and its upper bound somewhere in it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.covariance.moments import Covariance, Moments
from phreg.regression.multiscale.claims import Claims
from phreg.regression.multiscale.windows import Windows
from phreg.topology import line_persistence


class Reach(NamedTuple):
    """Somewhere from cell `first` to `last` the slope is at least (side 1) or at most `value`."""

    side: int
    first: int
    last: int
    value: float


@dataclass(frozen=True, eq=False)
class WindowSlopes(ReadOnlyArrays):
    """Each window's average slope, with its `weight` in the test."""

    first: Ints
    last: Ints
    weight: Floats
    slope: Floats
    moments: Moments

    @classmethod
    def of(
        cls, windows: Windows, y: Floats, covariance: Covariance, has_control: bool = False
    ) -> WindowSlopes:
        """A window that starts at a control, infinitely far away, has a slope of zero."""
        x, contrasts = windows.cells.x, windows.slope_contrasts()
        run, moments = (
            np.maximum(contrasts @ (x - x[len(x) // 2]), 1e-100),
            covariance.moments(contrasts),
        )
        run[has_control & (windows.first == 0)] = np.inf
        slopes = contrasts @ y / run, moments._replace(se=moments.se / run)
        return cls(windows.first, windows.last, windows.weight, *slopes)

    def reaches(self, shown: Claims, alpha: float, inside: Bools) -> list[Reach]:
        """What the windows `inside` prove, by Bonferroni's bounds and the claims `shown`.

        Half of alpha goes by the test's weights, and half equally, as the steepest windows are
        small. A bound passes zero exactly when the test, which is sharper there, claims its sign.
        A window is left out if one within it reaches further.
        """
        each = alpha / 4 * (self.weight / self.weight.sum() + 1 / len(self.weight))
        heights, size = [], self.last.max() + 1
        for side, margin in zip((1, -1), self.moments.margins(each), strict=True):
            bound, own = side * self.slope - margin, shown.where(shown.sign == side)
            claimed = np.isin(self.first * size + self.last, own.first * size + own.last)
            keep = inside & (claimed | (bound < 0))
            heights.append(np.where(keep, np.where(claimed, np.maximum(bound, 0), bound), np.nan))
        found = []
        for side, height, other in ((1, heights[0], heights[1]), (-1, heights[1], heights[0])):
            # A reach can make a bar only if it passes the other side's farthest.
            farthest = [np.nanmax(values, initial=-np.inf) for values in (height, other)]
            k = np.flatnonzero(height >= min(farthest[0], -farthest[1]))
            first, last, height = self.first[k], self.last[k], height[k]
            beaten = (
                (first[:, None] <= first) & (last[:, None] >= last) & (height[:, None] < height)
            )
            columns = (c[~beaten.any(axis=1)].tolist() for c in (first, last, side * height + 0.0))
            found += [Reach(side, *row) for row in zip(*columns, strict=True)]
        return found


def certified_bars(reaches: list[Reach], sign: int) -> list[tuple[Reach, Reach]]:
    """The birth and death of each bar of the slope times `sign`.

    The first bar joins the highest and lowest reach, which may overlap.
    """
    first = [
        max((r for r in reaches if r.side == side), key=_height, default=_nothing(side))
        for side in (sign, -sign)
    ]
    bars, path = [(first[0], first[1])], _zigzag(reaches)
    if len(path) > 2:
        # Ranks, with highs above equal lows, so that a bar from zero to zero is kept.
        order = np.lexsort(sign * np.array([[r.side, r.value] for r in path]).T)
        births, deaths = line_persistence(np.argsort(order) * 1.0)
        bars += [(path[b], path[d]) for b, d in zip(births[1:], deaths[1:], strict=True)]
    return bars


def _zigzag(reaches: list[Reach]) -> list[Reach]:
    """Highs and lows in turn that share at most their end cells, by dynamic programming.

    They pass zero as often as can be, as the verdicts do, and then travel as far as can be.
    """
    ordered = sorted(reaches, key=lambda reach: reach.last)
    # By its last side and the last sign shown: the best path's passes, travel and links.
    best: dict[tuple[int, int], tuple[int, float, Any]] = {}
    by_cell: list[dict[tuple[int, int], tuple[int, float, Any]]] = []
    for reach in ordered:
        by_cell += [dict(best)] * (reach.last - len(by_cell))
        side, height = reach.side, _height(reach)
        options = [(0, (0, 0.0, None))]
        for (before, shown), (passes, travel, links) in by_cell[reach.first].items():
            if before != side and height + _height(links[0]) >= 0:
                options.append((shown, (passes, travel + height, links)))
        for shown, (passes, travel, links) in options:
            now = side if height >= 0 else shown
            # Travel counts the last height once more, ready for the next step.
            path = passes + (now != shown), travel + height, (reach, links)
            if (side, now) not in best or path[:2] > best[side, now][:2]:
                best[side, now] = path
    ends = [(passes, travel - _height(own[0]), own) for passes, travel, own in best.values()]
    links, found = max(ends, key=lambda end: end[:2], default=(0, 0, None))[2], []
    while links:
        found.append(links[0])
        links = links[1]
    return found[::-1]


def _height(reach: Reach) -> float:
    return reach.side * reach.value


def _nothing(side: int) -> Reach:
    return Reach(side, -1, -1, -side * np.inf)
