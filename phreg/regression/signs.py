"""The multiscale test: in which windows is the sign of a contrast beyond doubt?"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtr

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays, run_starts
from phreg.regression.means import CellMeans
from phreg.regression.windows import Windows

SMALLEST_PVALUE = 1e-16
_SCALE_PENALTY = 1.5
_FAR_INSIDE_NULL = 1.0
_SHARE_ONCE_SHOWN = 0.25
_BONFERRONI_SHARE = 0.05
_WINDOWS_AT_ONCE = 48


@dataclass(frozen=True, eq=False)
class Claims(ReadOnlyArrays):
    """Every significant window, by its first and last cell, with its adjusted p-value."""

    sign: Ints
    first: Ints
    last: Ints
    pvalue: Floats

    def where(self, keep: Bools | Ints) -> Claims:
        """Select some of the claims."""
        return Claims(self.sign[keep], self.first[keep], self.last[keep], self.pvalue[keep])

    def __len__(self) -> int:
        return len(self.sign)


def find_claims(windows: Windows, contrasts: csr_array, means: CellMeans, alpha: float) -> Claims:
    """Test both signs in every window, with P(any false claim) at most `alpha`.

    Each sign is a family of its own, compared with the maximum of simulated noise over its
    open windows: those neither far inside their null nor already far outside it. The two
    families share alpha equally, unless just one sign is plain, which then needs less of it.
    """
    value, se, df = means.estimate(contrasts)
    tail = np.maximum(stdtr(df, -np.abs(value) / se), 1e-300)
    z = -np.sign(value) * ndtri(tail)
    bonferroni = 2 * len(z) * tail
    # Sizes are rounded to half octaves, so that windows of one size share a penalty.
    octaves = np.round(2 * np.log2(windows.rows.max() / windows.rows)) / 2
    penalty = _SCALE_PENALTY * np.sqrt(2 + 2 * np.log(2) * octaves)

    signs = (1, -1)
    far_outside = -ndtri(alpha / 50)
    open_windows = [(s * z > -_FAR_INSIDE_NULL) & (s * z < far_outside) for s in signs]
    maxima = _null_maxima(windows, means, contrasts, penalty, *open_windows)
    plain = [bool((bonferroni[s * z > 0] < alpha).any()) for s in signs]
    shares = [
        0.5 + (0.5 - _SHARE_ONCE_SHOWN) * (other - own) for own, other in (plain, plain[::-1])
    ]

    # Bonferroni's bound reaches below the simulation's resolution, for a sliver of alpha; it
    # takes all of an alpha that is itself below that resolution.
    pvalue = bonferroni / (_BONFERRONI_SHARE if alpha * len(maxima[0]) > 4 else 1)
    for s, null, share in zip(signs, maxima, shares, strict=True):
        exceeded = (len(null) + 1 - null.searchsorted(s * z - penalty)) / (len(null) + 1)
        # Setting windows aside because of their own data costs a little of the level.
        simulated = np.maximum(exceeded / np.sqrt(ndtr(_FAR_INSIDE_NULL)), tail) / share
        pvalue = np.where(s * z > 0, np.minimum(pvalue, simulated), pvalue)
    pvalue = np.maximum(pvalue, min(SMALLEST_PVALUE, alpha))
    return Claims(np.sign(z).astype(int), windows.first, windows.last, pvalue).where(
        (pvalue <= alpha) & (z != 0)
    )


def _null_maxima(
    windows: Windows,
    means: CellMeans,
    contrasts: csr_array,
    penalty: Floats,
    up: Bools,
    down: Bools,
) -> list[Floats]:
    """The sorted penalised maxima of noise over each family; a draw counts with both signs."""
    standard = means.standardise(contrasts)
    needed = np.flatnonzero(up | down)
    needed = needed[np.lexsort((windows.first[needed], penalty[needed]))]
    maxima = np.full((2, 2, means.draws.shape[1]), -np.inf, dtype=np.float32)
    for start, stop in pairwise([*run_starts(penalty[needed]), len(needed)]):
        for first in range(start, stop, _WINDOWS_AT_ONCE):
            # Neighbouring windows span few cells. In this order each family is a slice.
            block = needed[first : min(first + _WINDOWS_AT_ONCE, stop)]
            block = block[np.argsort(down[block].astype(int) - up[block])]
            span = slice(windows.first[block].min(), windows.last[block].max() + 1)
            noise = standard[block, span] @ means.draws[span]
            families = noise[: up[block].sum()], noise[len(block) - down[block].sum() :]
            handicap = float(penalty[block[0]])
            for family, (as_drawn, negated) in zip(families, maxima, strict=True):
                if len(family):
                    np.maximum(as_drawn, family.max(axis=0) - handicap, out=as_drawn)
                    np.maximum(negated, -handicap - family.min(axis=0), out=negated)
    return [np.sort(both, axis=None) for both in maxima]
