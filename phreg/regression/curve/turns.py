"""Peaks and valleys: proved by the claims, and located on the curve."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phreg.regression.curve.level import smooth
from phreg.regression.curve.support import Support
from phreg.regression.multiscale.claims import Claims
from phreg.regression.multiscale.evidence import least_pvalue, longest_chain, narrowest_pair
from phreg.smoothing.cells import Cells


class Turn(NamedTuple):
    """A peak (sign 1) or valley (sign -1) with the interval that holds it."""

    sign: int
    location: float
    lower: float
    upper: float
    pvalue: float


def turns(claims: Claims, cells: Cells, support: Support, bandwidth: float) -> list[Turn]:
    """A rise before a fall proves a peak between their outer ends, and the reverse a valley."""
    chain = longest_chain(claims)
    spans = []
    # A turn ends before the next of its kind begins, so that no two intervals share a peak.
    latest = [*claims.first[chain[2:]], len(cells) - 1]
    for link, limit in zip(chain[:-1], latest, strict=False):
        sign = int(claims.sign[link])
        near = claims.where((claims.first >= claims.first[link]) & (claims.last <= limit))
        lower, upper = narrowest_pair(near, sign, cells)
        points = np.r_[np.linspace(lower, upper, 61), support.lower, support.upper]
        points = points[(points > lower) & (points < upper) & support.holds(points)]
        fit = smooth(cells, points, min(bandwidth, support.length(lower, upper) / 4 or np.inf))
        spans.append((sign, points[np.argmax(sign * fit)], lower, upper))
    # Each link's strength is that of the best window between the turns on either side of it.
    limits = [0, *cells.x.searchsorted([span[1] for span in spans]), len(cells) - 1]
    strength = [
        min(claims.pvalue[link], least_pvalue(claims, claims.sign[link], first, last))
        for link, (first, last) in zip(chain, pairwise(limits), strict=False)
    ]
    return [Turn(*span, max(pair)) for span, pair in zip(spans, pairwise(strength), strict=True)]
