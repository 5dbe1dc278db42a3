"""The multiscale test: in which windows is the sign of a contrast beyond doubt?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtr

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.multiscale.windows import Windows
from phreg.regression.noise.means import CellMeans
from phreg.regression.prepare.covariates import SMALLEST_PVALUE

_SCALE_PENALTY = 1.5
_WHOLE_RANGE_CREDIT = 0.25  # one window alone has no position to be searched over
_FAR_INSIDE_NULL = 1.0
_SHARE_ONCE_SHOWN = 0.1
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
    penalty[octaves == 0] -= _WHOLE_RANGE_CREDIT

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
    maxima = np.full((2, 2, means.draws.shape[1]), -np.inf, dtype=np.float32)
    order = np.flatnonzero(up | down)
    if len(order):
        # A block is a run of neighbouring windows of one size, so it spans few cells. Within it,
        # those open only upwards come first and those open only downwards last.
        order = order[np.lexsort((windows.first[order], penalty[order]))]
        of_size = np.arange(len(order)) - penalty[order].searchsorted(penalty[order])
        opens_block = of_size % _WINDOWS_AT_ONCE == 0
        order = order[np.lexsort((down[order].astype(int) - up[order], opens_block.cumsum()))]
        starts, standard = np.flatnonzero(opens_block), means.standardise(contrasts)
        blocks = zip(
            np.split(order, starts[1:]),
            np.minimum.reduceat(windows.first[order], starts).tolist(),
            np.maximum.reduceat(windows.last[order], starts).tolist(),
            *(np.add.reduceat(family[order] * 1, starts).tolist() for family in (up, down)),
            strict=True,
        )
        for block, first, last, n_up, n_down in blocks:
            noise = standard[block, first : last + 1] @ means.draws[first : last + 1]
            handicap = float(penalty[block[0]])
            for k, family in enumerate((noise[:n_up], noise[len(block) - n_down :])):
                if len(family):
                    np.maximum(maxima[k, 0], family.max(axis=0) - handicap, out=maxima[k, 0])
                    np.maximum(maxima[k, 1], -handicap - family.min(axis=0), out=maxima[k, 1])
    return [np.sort(both, axis=None) for both in maxima]
