"""Smoothed counts over a ladder of scales, each with its barcode scored against noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.smoothing.counting_noise import root_difference, standout
from phreg.smoothing.lattice import Lattice, convolve
from phreg.smoothing.tally import Points
from phreg.topology import MergeTree, grid_persistence

# By dimension: the binomial kernel's order, the first scale, and the most cells in a grid.
_ORDER = {1: 16, 2: 8, 3: 4, 4: 4}
_COARSEST = {1: 0.7, 2: 1.4, 3: 1.4, 4: 1.4}
_MOST_CELLS = {1: 1 << 16, 2: 1 << 19, 3: 1 << 21, 4: 1 << 21}
_MOST_SCALES = 48
_NEGLIGIBLE_COUNT = 0.2
_HOPELESS_SCORE = -0.3


@dataclass(frozen=True, eq=False)
class Scale:
    """One rung. `counts` are smoothed so that their variance is about their mean.

    Each bar has its `z` against counting noise, which its score penalises for the search.
    """

    lattice: Lattice
    counts: Floats
    tree: MergeTree
    z: Floats
    scores: Floats
    sigma: Floats
    to_density: float

    def territory_of_cells(self, seed_cells: Ints) -> Ints:
        """For each cell, which of the seed cells it drains to; -1 for none."""
        seeds = np.where(seed_cells >= 0, self.tree.basin[seed_cells], -1)
        return self.tree.territories(seeds)[self.tree.basin]


def ladder(points: Points, finest: Floats, periods: Floats) -> Iterator[Scale]:
    """Step down by √2 from coarse to fine. Along each axis the scale stops at `finest`."""
    n, d = points.mass.sum(), points.values.shape[1]
    order = _ORDER[d]
    kernel = np.array([comb(order, k) for k in range(order + 1)], dtype=float)
    kernel *= kernel.sum() / (kernel @ kernel)
    sorted_columns = np.sort(points.values.T, axis=1)

    def lattice_at(sigma: float) -> Lattice | None:
        cell = np.maximum(sigma, finest) * 2 / np.sqrt(order)
        return Lattice.covering(sorted_columns, cell, order // 2, _MOST_CELLS[d], periods)

    sigma = _COARSEST[d]
    while (lattice := lattice_at(sigma)) is None:  # very heavy tails need a coarser start
        sigma *= 2
    for _ in range(_MOST_SCALES):
        scale = _smooth(lattice, points, kernel)
        yield scale
        best_possible = standout(scale.counts.max(), np.zeros(1), n)[0]
        if best_possible < _HOPELESS_SCORE or (sigma <= finest).all():
            return
        sigma /= np.sqrt(2)
        if (lattice := lattice_at(sigma)) is None:
            return


def _smooth(lattice: Lattice, points: Points, kernel: Floats) -> Scale:
    n, d, turns = points.mass.sum(), points.values.shape[1], lattice.turns
    mass, squares = lattice.count_nearest(points.values, points.mass, points.variance)
    counts = np.maximum(convolve(mass, kernel, turns), _NEGLIGIBLE_COUNT)
    tree = grid_persistence(counts, turns)
    variance = convolve(squares, kernel**2, turns).ravel()
    peak, saddle = (counts.ravel()[cells].astype(float) for cells in (tree.birth, tree.death))
    # Where the data are narrower than the kernel, counts vary more than their mean says.
    dispersion = np.maximum((variance[tree.birth] + variance[tree.death]) / (peak + saddle), 1)
    peak, saddle = peak / dispersion, saddle / dispersion
    z, scores = root_difference(peak, saddle), standout(peak, saddle, n)
    scores[peak <= saddle] = -np.inf
    z[0] = scores[0] = np.inf
    to_density = 1 / (n * kernel.sum() ** d * lattice.cell.prod())
    sigma = lattice.cell * np.sqrt(len(kernel) - 1) / 2
    return Scale(lattice, counts.ravel(), tree, z, scores, sigma, to_density)
