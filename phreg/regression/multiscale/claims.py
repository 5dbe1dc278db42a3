"""The multiscale test: at what level is the sign of each window's contrast beyond doubt?"""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays, run_starts
from phreg.regression.covariance.moments import SMALLEST_PVALUE, Covariance
from phreg.regression.multiscale.windows import Windows

# Windows further than this on the wrong side of zero are set aside, as in Hansen's (2005) test of
# superior predictive ability. That raises the error on a flat curve by 8%.
_FAR_INSIDE_NULL = 0.5
# Each sign's share of alpha, until the other sign has the p-value _SHOWN and after. With that 8%,
# a flat curve, which risks the first twice, errs a little under alpha.
_FIRST_SHARE, _SECOND_SHARE, _SHOWN = 0.42, 0.57, 0.05
_EQUAL_SHARE = 0.05  # of alpha, for Bonferroni's bound, which serves the smallest windows
_RESOLUTION = 0.001  # that of the simulation
_MOST_SIMULATED = 64  # windows of a family; on a flat curve the lighter ones weigh 2% in all


@dataclass(frozen=True, eq=False)
class Claims(ReadOnlyArrays):
    """Windows, by their first and last cell, with a sign and its adjusted p-value."""

    sign: Ints
    first: Ints
    last: Ints
    pvalue: Floats

    def where(self, keep: Bools | Ints) -> Claims:
        """Select some of the claims."""
        return Claims(self.sign[keep], self.first[keep], self.last[keep], self.pvalue[keep])

    def at_share(self, share: float) -> Claims:
        """The same claims, if their test gets only a share of alpha."""
        return replace(self, pvalue=self.pvalue / share).where(self.pvalue < share)

    def with_weaker(self, others: Claims, alpha: float) -> Claims:
        """Add other claims, with p-values raised to above alpha."""
        others = replace(others, pvalue=np.maximum(others.pvalue, alpha * (1 + 1e-6)))
        return Claims(*map(np.concatenate, zip(astuple(self), astuple(others), strict=True)))

    def negated(self) -> Claims:
        """The same claims about the curve upside down."""
        return replace(self, sign=-self.sign)

    def __len__(self) -> int:
        return len(self.sign)


NO_CLAIMS = Claims(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0))


def find_claims(
    windows: Windows, contrasts: csr_array, z: Floats, covariance: Covariance
) -> Claims:
    """Give each window the least alpha at which its sign is claimed, if that is below 1.

    Each sign is a family, whose windows share alpha by weight. Holm's bound settles the strongest.
    The others are compared with the best of noise over the windows still open: those neither
    settled nor far inside their null.
    """
    weight, rises, tail = windows.weight, z > 0, ndtr(-np.abs(z))
    in_family, surprise = np.ones(len(z)), surprise_of(np.abs(z), weight)
    for sign in (1, -1):
        family, own = sign * z > -_FAR_INSIDE_NULL, sign * z > 0
        if not own.any():
            continue
        bound = _holm(sign * z, weight, family)
        still_open = np.flatnonzero(family & (bound > _RESOLUTION * _FIRST_SHARE))
        ranked = _heaviest_first(windows, still_open)
        heavy, light = ranked[:_MOST_SIMULATED], ranked[_MOST_SIMULATED:]
        null = null_maxima(covariance.draws(_dense_rows(contrasts, heavy)), weight[heavy])
        simulated = (len(null) + 1 - null.searchsorted(surprise)) / (len(null) + 1)
        simulated += tail / weight * weight[light].sum()  # Bonferroni's bound for the rest
        in_family[own] = np.minimum(bound, np.maximum(simulated, tail))[own]
    in_family /= 1 - _EQUAL_SHARE
    shown = [in_family[other].min(initial=1) <= _SHOWN * _FIRST_SHARE for other in (~rises, rises)]
    share = np.where(np.where(rises, *shown), _SECOND_SHARE, _FIRST_SHARE)
    pvalue = np.minimum(in_family / share, len(z) * tail / _EQUAL_SHARE)
    claims = Claims(
        np.sign(z).astype(int), windows.first, windows.last, pvalue.clip(SMALLEST_PVALUE)
    )
    return claims.where(pvalue < 1)


def _dense_rows(matrix: csr_array, rows: Ints) -> Floats:
    """``matrix[rows].toarray()``, without scipy's checks."""
    starts, lengths = matrix.indptr[rows], np.diff(matrix.indptr)[rows]
    entries = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
    dense = np.zeros((len(rows), matrix.shape[1]))
    dense[np.repeat(np.arange(len(rows)), lengths), matrix.indices[entries]] = matrix.data[entries]
    return dense


def _holm(z: Floats, weight: Floats, family: Bools) -> Floats:
    """Holm's weighted step-down p-values within a family."""
    ratio = ndtr(-z) / weight
    order = np.flatnonzero(family)[np.argsort(ratio[family])]
    adjusted = np.ones(len(z))
    adjusted[order] = np.maximum.accumulate(ratio[order] * np.cumsum(weight[order][::-1])[::-1])
    return adjusted


def surprise_of(z: Floats, weight: Floats | float) -> Floats:
    """The logarithm of weight over tail area, with the normal tail's bound in DLMF 7.8.2."""
    z = np.maximum(z, 0)
    return z * z / 2 + np.log((z + np.sqrt(z * z + 8 / np.pi)) * weight)


def _heaviest_first(windows: Windows, chosen: Ints) -> Ints:
    """Windows of one weight go from the middle outwards, so that reversing x changes little."""
    off_centre = np.abs(windows.first + windows.last - len(windows.cells) + 1)
    return chosen[np.lexsort((off_centre[chosen], -windows.weight[chosen]))]


def null_maxima(noise: Floats, weight: Floats) -> Floats:
    """The sorted greatest surprises of noise, one row a window; a draw counts with both signs."""
    if not len(weight):
        return np.full(2 * noise.shape[1], -np.inf)
    starts = run_starts(weight)
    maxima: Floats = np.empty((len(starts), 2, noise.shape[1]), np.float32)
    for own, (first, stop) in zip(maxima, pairwise([*starts, len(noise)]), strict=True):
        own[0], own[1] = noise[first:stop].max(axis=0), -noise[first:stop].min(axis=0)
    maxima = maxima.reshape(len(starts), -1)
    surprise = surprise_of(maxima, weight[starts, None].astype(np.float32))
    return np.sort(np.where(maxima > 0, surprise, -np.inf).max(axis=0))
