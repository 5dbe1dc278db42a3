"""Peaks and valleys: proved by the claims, and located on the curve."""

from typing import NamedTuple

import numpy as np

from phreg.regression.curve.level import Smoother
from phreg.regression.multiscale.claims import Claims
from phreg.regression.multiscale.evidence import (
    flank_pvalues,
    longest_chain,
    narrowest_pair,
    turn_pvalues,
)
from phreg.smoothing.cells import Cells


class Turn(NamedTuple):
    """A peak (sign 1) or valley (sign -1) with the interval that holds it."""

    sign: int
    location: float
    lower: float
    upper: float
    pvalue: float


def turns(claims: Claims, cells: Cells, smoother: Smoother, rule: str) -> list[Turn]:
    """A rise before a fall proves a peak between their outer ends, and the reverse a valley.

    The `rule` for p-values is "count", or for a stored fit that had it, "flanks".
    """
    support, chain = smoother.support, longest_chain(claims, strongest=rule == "count")
    spans, scale = [], np.interp(cells.x, smoother.cells.x, smoother.scale)
    # A turn ends before the next of its kind begins, so that no two intervals share a peak.
    latest = [*claims.first[chain[2:]], len(cells) - 1]
    for link, limit in zip(chain[:-1], latest, strict=False):
        sign = int(claims.sign[link])
        near = claims.where((claims.first >= claims.first[link]) & (claims.last <= limit))
        lower, upper = narrowest_pair(near, sign, cells)
        points = np.r_[np.linspace(lower, upper, 61), support.lower, support.upper]
        inside = points[(points > lower) & (points < upper) & support.holds(points)]
        points = inside if len(inside) else points[1:60]
        bandwidth = min(smoother.bandwidth, support.length(lower, upper) / 4 or np.inf)
        fit = Smoother(cells, support, bandwidth, scale, smoother.widest_step).level(points)
        spans.append((sign, points[np.argmax(sign * fit)], lower, upper))
    if rule == "count":
        pvalues = turn_pvalues(claims, chain)
    else:
        limits = np.r_[0, cells.x.searchsorted([span[1] for span in spans]), len(cells) - 1]
        pvalues = flank_pvalues(claims, chain, limits, limits[1:])[0]
    return [Turn(*span, pvalue) for span, pvalue in zip(spans, pvalues, strict=True)]
