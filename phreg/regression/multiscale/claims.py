"""The multiscale test: at what level is the sign of each window's contrast beyond doubt?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.regression.multiscale.windows import Windows
from phreg.regression.noise.means import CellMeans
from phreg.regression.prepare.covariates import SMALLEST_PVALUE

_SIZE_POWER = 3
_WHOLE_RANGE_WEIGHT = 4

_FAR_INSIDE_NULL = 0.5
_EQUAL_SHARE = 0.05
_RESOLUTION = 0.001
_WINDOWS_AT_ONCE = 48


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

    def __len__(self) -> int:
        return len(self.sign)


def find_claims(windows: Windows, contrasts: csr_array, means: CellMeans) -> Claims:
    """Give each window the least alpha at which its sign is claimed, if that is below 1.

    Each sign is a family with half of alpha, which its windows share by weight. Holm's bound
    settles the strongest. The others are compared with the best of simulated noise over the
    windows still open: those neither settled nor far inside their null.
    """
    z = means.scores(contrasts)
    # Sizes are rounded to half octaves, so that windows of one size share a weight.
    octaves = np.round(2 * np.log2(windows.rows.max() / windows.rows)) / 2
    weight = np.where(octaves == 0, _WHOLE_RANGE_WEIGHT, 2 ** (-_SIZE_POWER * octaves))
    # Setting windows aside because of their own data raises the error on a flat curve by 8%.
    share = 0.5 * 0.92
    families = [sign * z > -_FAR_INSIDE_NULL for sign in (1, -1)]
    bounds = [_holm(sign * z, weight, f) / share for sign, f in zip((1, -1), families, strict=True)]
    up, down = (f & (bound > _RESOLUTION) for f, bound in zip(families, bounds, strict=True))
    surprise = _surprise(np.abs(z), weight)
    simulated = [
        (len(null) + 1 - null.searchsorted(surprise)) / (len(null) + 1) / share
        for null in _null_maxima(windows, means, contrasts, weight, up, down)
    ]
    simulated_p = np.maximum(np.where(z > 0, *simulated), _RESOLUTION)
    pvalue = np.minimum(np.where(z > 0, *bounds), np.maximum(simulated_p, 2 * ndtr(-np.abs(z))))
    pvalue = np.minimum(
        pvalue / (1 - _EQUAL_SHARE), 2 * len(z) / 2 * ndtr(-np.abs(z)) / _EQUAL_SHARE
    )
    claims = Claims(
        np.sign(z).astype(int), windows.first, windows.last, pvalue.clip(SMALLEST_PVALUE)
    )
    return claims.where(pvalue < 1)


def _holm(z: Floats, weight: Floats, family: Bools) -> Floats:
    """Holm's weighted step-down p-values within a family."""
    ratio = ndtr(-z) / weight
    order = np.flatnonzero(family)[np.argsort(ratio[family])]
    adjusted = np.ones(len(z))
    adjusted[order] = np.maximum.accumulate(ratio[order] * np.cumsum(weight[order][::-1])[::-1])
    return adjusted


def _surprise(z: Floats, weight: Floats | float) -> Floats:
    """The logarithm of weight over tail area, with Komatsu's quick form of the normal tail."""
    z = np.maximum(z, 0)
    return z * z / 2 + np.log((z + np.sqrt(z * z + 8 / np.pi)) * weight)


def _null_maxima(
    windows: Windows, means: CellMeans, contrasts: csr_array, weight: Floats, up: Bools, down: Bools
) -> list[Floats]:
    """The sorted greatest surprises of noise in each family; a draw counts with both signs."""
    weights, size = np.unique(weight, return_inverse=True)
    maxima = np.zeros((2, 2, len(weights), means.draws.shape[1]), dtype=np.float32)
    order = np.flatnonzero(up | down)
    if len(order):
        # A block is a run of neighbouring windows of one size, so it spans few cells. Within it,
        # those open only upwards come first and those open only downwards last.
        order = order[np.lexsort((windows.first[order], size[order]))]
        of_size = np.arange(len(order)) - size[order].searchsorted(size[order])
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
            for k, family in enumerate((noise[:n_up], noise[len(block) - n_down :])):
                if len(family):
                    highest, lowest = maxima[k, :, size[block[0]]]
                    np.maximum(highest, family.max(axis=0), out=highest)
                    np.maximum(lowest, -family.min(axis=0), out=lowest)
    surprise = np.where(maxima > 0, _surprise(maxima, weights[:, None].astype(np.float32)), -np.inf)
    return [np.sort(family, axis=None) for family in surprise.max(axis=2)]
