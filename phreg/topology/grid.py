"""Persistence of the superlevel sets of a grid, whose cells touch at faces, edges and corners."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from phreg._arrays import Floats, Ints, sort_with_order


@dataclass(frozen=True, eq=False)
class MergeTree:
    """The H0 persistence of a grid, peak by peak from the highest. Cells are flat indices.

    Attributes
    ----------
    birth, death
        The cell of each peak and of its saddle. Peaks that meet nothing higher above the
        minimum die at the minimum. Ties can give a peak a bar of length zero.
    basin
        For each cell, the peak that steepest ascent leads to; -1 at the minimum.
    meetings, saddles
        The pairs of basins that meet, and the cells where they do, from the highest down.
    """

    birth: Ints
    death: Ints
    basin: Ints
    meetings: Ints
    saddles: Ints

    def territories(self, seeds: Ints) -> Ints:
        """Share out the peaks among some seed peaks, by number; -1 where no seed reaches."""
        from phreg.topology.union_find import flood

        owner = np.full(len(self.birth), -1)
        owner[seeds[seeds >= 0]] = np.flatnonzero(seeds >= 0)
        # The last entry serves the cells whose basin is -1.
        return np.append(flood(owner, self.meetings), -1)


def grid_persistence(values: Floats, circular: Sequence[int] = ()) -> MergeTree:
    """Compute H0 by union-find; the two ends of each axis marked `circular` touch.

    Cells at the minimum cost little, so clip what is negligible.
    """
    from phreg.topology.union_find import climb, sweep

    if not np.isfinite(values).all():
        raise ValueError("The grid holds NaN or infinity. Give every cell a finite value.")
    lowest = int(values.argmin())
    padded = np.pad(values, 1, constant_values=values.flat[lowest])
    cells = np.flatnonzero(padded > values.flat[lowest])
    if not len(cells):
        only, none = np.array([lowest]), np.empty((0, 2), int)
        return MergeTree(only, only, np.zeros(values.size, int), none, none[:, 0])
    order = cells[sort_with_order(-padded.ravel()[cells].astype(float))[1]]
    strides = np.cumprod((1, *padded.shape[:0:-1]))[::-1]
    offsets = np.array([step for step in product((-1, 0, 1), repeat=values.ndim) if any(step)])

    def on_grid(own: Ints, elsewhere: int) -> Ints:
        grid = np.full(padded.size, elsewhere, np.int32)
        grid[order] = own
        for axis in np.flatnonzero(circular):
            along = np.moveaxis(grid.reshape(padded.shape), axis, 0)
            along[[0, -1]] = along[[-2, 1]]
        return grid

    def least_around(grid: Ints) -> Ints:
        grid = grid.copy()
        for step in strides:
            inner = grid[step:-step]
            np.minimum(inner, np.minimum(grid[: -2 * step], grid[2 * step :]), out=inner)
        return grid[order]

    # Only the cells between basins can be saddles, so only they visit all their neighbours.
    ranks = np.arange(len(order))
    rank = on_grid(ranks, len(order))
    uphill = least_around(rank)
    own, peaks = climb(uphill), order[uphill == ranks]
    basin = on_grid(own, -1)
    between = least_around(basin.view(np.uint32)) != -least_around(-basin)  # unsigned, -1 is high
    merges = sweep(order[between], offsets @ strides, basin, rank, len(peaks))

    def unpadded(flat: Ints) -> Ints:
        position = np.array(np.unravel_index(flat, padded.shape)) - 1
        return np.asarray(np.ravel_multi_index(tuple(position), values.shape))

    saddles, death = unpadded(merges[:, 1]), np.full(len(peaks), lowest)
    death[merges[:, 0]] = saddles
    basin = basin.reshape(padded.shape)[(slice(1, -1),) * values.ndim].ravel()
    return MergeTree(unpadded(peaks), death, basin, merges[:, 2:].copy(), saddles)


def higher_persistence(values: Floats) -> list[tuple[Ints, Ints]]:
    """The cells of birth and of death in H1, H2 and so on, by gudhi."""
    from gudhi import CubicalComplex

    # gudhi numbers cells in Fortran order, which is C order for the transpose.
    cubical = CubicalComplex(top_dimensional_cells=-values.T.astype(float))
    cubical.compute_persistence()
    found = cubical.cofaces_of_persistence_pairs()[0]
    cells = [*found, *[np.empty((0, 2), int)] * values.ndim][1 : values.ndim]
    return [(pair[:, 0], pair[:, 1]) for pair in cells]
