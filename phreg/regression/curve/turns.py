"""Turns of the curve and of its slope: proved by the claims, and located on the curve."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phreg.regression.curve.level import Smoother
from phreg.regression.curve.location import locate
from phreg.regression.curve.truth import TrueCurve
from phreg.regression.multiscale.claims import Claims
from phreg.regression.multiscale.evidence import (
    brackets,
    flank_pvalues,
    longest_chain,
    turn_pvalues,
)


class Turn(NamedTuple):
    """A maximum (sign 1) or minimum, with its interval and the outer one that assumes nothing."""

    sign: int
    location: float
    lower: float
    upper: float
    pvalue: float
    outer_lower: float
    outer_upper: float


def turns(claims: Claims, truth: TrueCurve, order: int, alpha: float) -> list[Turn]:
    """A rise before a fall proves a peak between their outer ends, and the reverse a valley.

    Claims about bends (`order` 2) prove turns of the slope likewise. The intervals share alpha.
    """
    chain = longest_chain(claims)
    proved = brackets(claims, chain, truth.smoother.cells)
    found, pvalues = [], turn_pvalues(claims, chain)
    for (sign, lower, upper), pvalue in zip(proved, pvalues, strict=True):
        place = locate(truth, order, sign, lower, upper, alpha / len(proved))
        found.append(Turn(sign, *place, pvalue, lower, upper))
    return found


def turns_without_errors(claims: Claims, smoother: Smoother) -> list[Turn]:
    """The turns that a fit stored in format 1 gave: outer intervals, with their flanks' p-value."""
    chain, cells, support = longest_chain(claims, strongest=False), smoother.cells, smoother.support
    spans = []
    for sign, lower, upper in brackets(claims, chain, cells):
        points = np.r_[np.linspace(lower, upper, 61), support.lower, support.upper]
        inside = points[(points > lower) & (points < upper) & support.holds(points)]
        points = inside if len(inside) else points[1:60]
        bandwidth = min(smoother.bandwidth, support.length(lower, upper) / 4 or np.inf)
        level = replace(smoother, bandwidth=bandwidth).level(points)
        spans.append((sign, points[np.argmax(sign * level)], lower, upper))
    limits = np.r_[0, cells.x.searchsorted([span[1] for span in spans]), len(cells) - 1]
    pvalues = flank_pvalues(claims, chain, limits, limits[1:])[0]
    return [Turn(*span, p, *span[2:]) for span, p in zip(spans, pvalues, strict=True)]
