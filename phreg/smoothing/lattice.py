"""Grids of 1 to 4 dimensions that spend no cells on empty stretches."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

import numpy as np

from phreg._arrays import Floats, Ints

_TAIL_SHARES = 0, 1e-4, 1e-3, 0.003, 0.01, 0.025, 0.05
_FARTHEST_CELL = 2.0**50


@dataclass(frozen=True, eq=False)
class Lattice:
    """Nodes `cell` apart. Along each axis, `nodes` says which multiples of `cell` are kept.

    A circular axis has all the nodes of its `turn`, which is 0 for any other.
    """

    cell: Floats
    nodes: tuple[Floats, ...]
    box: Floats
    turns: tuple[int, ...]

    @classmethod
    def covering(
        cls,
        sorted_columns: Floats,
        cell: Floats,
        margin: int,
        most_cells: int,
        periods: Floats | None = None,
    ) -> Lattice | None:
        """Keep the nodes within `margin` cells of the data.

        Heavy tails are cut off, as little as keeps the grid within `most_cells`; if 5% a side is
        not enough, there is no lattice.
        """
        turns = [0] * len(cell)
        if periods is not None:
            turns = (
                np.where(periods > 0, np.maximum(np.round(periods / cell), 3), 0)
                .astype(int)
                .tolist()
            )
            cell = np.where(periods > 0, periods / np.maximum(turns, 1), cell)
        n = sorted_columns.shape[1]
        for cut in dict.fromkeys(int(share * n) for share in _TAIL_SHARES):
            kept = sorted_columns[:, cut : n - cut]
            runs = [_runs(*own, margin) for own in zip(kept, cell, strict=True)]
            sizes = (turn or int(np.diff(own).sum()) for turn, own in zip(turns, runs, strict=True))
            if prod(sizes) <= most_cells:
                box = np.array([[own[0, 0] + margin, own[-1, 1] - margin - 2] for own in runs])
                for k in np.flatnonzero(turns):
                    runs[k] = np.floor(sorted_columns[k, :1, None] / cell[k]) + np.array(
                        [0, turns[k]]
                    )
                    box[k] = -np.inf, np.inf
                return cls(cell, tuple(map(_filled, runs)), box, tuple(turns))
        return None

    @classmethod
    def at_most(cls, points: Floats, cell: float, reach: float, most_cells: int) -> Lattice:
        """Cover the points and `reach` around them by cubes, as much larger as it takes to fit."""
        sorted_columns = np.sort(points.T, axis=1)
        while True:
            cells, margin = np.full(points.shape[1], cell), int(np.ceil(reach / cell))
            if lattice := cls.covering(sorted_columns, cells, margin, most_cells):
                return lattice
            cell *= 1.15

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.nodes))

    @property
    def axes(self) -> list[Floats]:
        """The positions of the nodes along each axis."""
        return [nodes * cell for nodes, cell in zip(self.nodes, self.cell, strict=True)]

    def positions(self, flat: Ints) -> Floats:
        """The coordinates of nodes, one a row."""
        index = np.unravel_index(flat, self.shape)
        return np.column_stack([axis[k] for axis, k in zip(self.axes, index, strict=True)])

    def nearest(self, points: Floats) -> Ints:
        """The flat index of the node nearest to each point; -1 if it is off the lattice."""
        return self._index(points, 0.5, np.full_like(self.box, np.inf) * [-1, 1])

    def count_nearest(self, points: Floats, *weights: Floats) -> list[Floats]:
        """Give each point's weights to its nearest node."""
        flat = self._index(points, 0.5, self.box) + 1
        totals = (np.bincount(flat, own, prod(self.shape) + 1)[1:] for own in weights)
        return [own.reshape(self.shape).astype(np.float32) for own in totals]

    def count_linear(self, points: Floats, weight: Floats | None = None) -> Floats:
        """Share each point among the nodes around it, which keeps its mean."""
        from phreg.smoothing.binning import share_among_corners

        counts, flat = np.zeros(self.shape), self._index(points, 0, self.box)
        weight = np.ones(len(points)) if weight is None else np.require(weight, float, ["C", "W"])
        strides = np.array(counts.strides) // counts.itemsize
        scaled = np.ascontiguousarray(points / self.cell)
        share_among_corners(counts.ravel(), strides, flat, scaled, weight)
        return counts

    def _index(self, points: Floats, shift: float, box: Floats) -> Ints:
        from phreg.smoothing.binning import add_axis

        flat = np.zeros(len(points), int)
        for k, column in enumerate(np.require(points.T, float, ["C", "W"])):
            add_axis(flat, column, self.cell[k], float(shift), self.nodes[k], self.turns[k], box[k])
        return flat


def _runs(ordered: Floats, cell: float, margin: int) -> Floats:
    """The first node and the stop of each unbroken run of nodes around some sorted values."""
    step = len(ordered) // 4096 + 1  # a wide gap lies within a wide step between so many
    wide = step * np.flatnonzero(np.diff(ordered[::step], append=ordered[-1]) > cell)
    rows = np.r_[0, (wide[:, None] + np.arange(step + 1)).ravel(), len(ordered)]
    chosen = np.union1d(ordered[rows.clip(max=len(ordered) - 1)], ordered[::step])
    below = np.floor(np.clip(chosen / cell, -_FARTHEST_CELL, _FARTHEST_CELL))
    apart = np.diff(below) > 2 * margin + 2
    return np.c_[below[np.r_[True, apart]] - margin, below[np.r_[apart, True]] + margin + 2]


def _filled(runs: Floats) -> Floats:
    width = np.diff(runs)[:, 0].astype(int)
    return np.repeat(runs[:, 0] - (width.cumsum() - width), width) + np.arange(width.sum())


def convolve(values: Floats, kernel: Floats, turns: tuple[int, ...] = ()) -> Floats:
    """Smooth every axis by one symmetric kernel. Direct sums leave no FFT round-off bumps."""
    from scipy.ndimage import correlate1d

    for axis in range(values.ndim):
        values = correlate1d(
            values, kernel, axis, mode="wrap" if turns and turns[axis] else "constant"
        )
    return values


def thicken(values: Floats, cells: int, turns: tuple[int, ...] = ()) -> Floats:
    """Widen every superlevel set by some cells in each direction."""
    from scipy.ndimage import maximum_filter

    modes = ["wrap" if turn else "nearest" for turn in turns] or "nearest"
    return maximum_filter(values, 2 * cells + 1, mode=modes) if cells else values
