"""The barcode of a density estimate, and which of its bumps are modes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Bools, Floats, ReadOnlyArrays
from phreg.smoothing.counting_noise import standout, threshold
from phreg.smoothing.kde import BinnedKDE, Centres
from phreg.topology import grid_persistence, higher_persistence

ALPHA = 0.05
_MARGIN = 0.8  # the table is of the ladder's kernels, and not of this one


@dataclass(frozen=True, eq=False)
class Bumps(ReadOnlyArrays):
    """The located bars of one homology dimension, highest birth first in H0."""

    birth: Floats
    death: Floats
    significant: Bools
    birth_place: Floats
    death_place: Floats

    @classmethod
    def of(cls, centres: Centres, matrix: Floats, ripple: float = 1, dimension: int = 0) -> Bumps:
        """Find the bars, and test each against counting noise, times any `ripple` of rounding."""
        n, d = centres.mass.sum(), centres.values.shape[1]
        binned = BinnedKDE.of(centres, matrix)
        density = binned.density()
        if dimension:
            birth, death = higher_persistence(density)[dimension - 1]
        else:
            tree = grid_persistence(density)
            birth, death = tree.birth, tree.death
        values = density.ravel().astype(float)
        real = values[birth] > values[death]
        birth, death = birth[real], death[real]

        # The variance of the estimate is that of a count, smoothed by the squared kernel.
        as_count = n * (4 * np.pi) ** (d / 2)
        narrow = binned.density(np.sqrt(0.5), 0).ravel()
        dispersion = np.maximum(
            (narrow[birth] + narrow[death]) / (values[birth] + values[death]), 1
        )
        peak, saddle = (values[cells] * as_count / dispersion for cells in (birth, death))
        significant = standout(peak, saddle, n, ripple) > threshold(n, _MARGIN * ALPHA)
        significant[:1] |= dimension == 0
        low = np.where(values[death] > values.min(), values[death], 0)
        volume = binned.frame.volume
        places = (centres.domain.shown(binned.positions(cells)) for cells in (birth, death))
        return cls(values[birth] / volume, low / volume, significant, *places)
