"""Windows of the sorted data, and the contrasts that read slope and bend in each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints
from phreg.smoothing.cells import Cells

_STEPS_PER_WINDOW = 5
_FEWEST_CELLS = 4
_BULK_REACH = 1.5
_SIZE_POWER, _WHOLE_RANGE_WEIGHT = 3, 4


@dataclass(frozen=True, eq=False)
class Windows:
    """Runs of cells, from `first` to `last` inclusive, ordered by size and then position."""

    cells: Cells
    first: Ints
    last: Ints
    size_power: float = _SIZE_POWER

    @classmethod
    def of(cls, cells: Cells, resolution: int) -> Windows:
        """Lay out windows whose sizes fall by √2 from all rows to a few of `resolution` cells."""
        ends = _layout(int(cells.count.sum()), resolution)
        firsts, lasts = cells.start.searchsorted(ends) - 1
        distinct = np.sort(np.unique(firsts * len(cells) + lasts, return_index=True)[1])
        return cls(cells, firsts[distinct], lasts[distinct]).spanning(2)

    def spanning(self, n_cells: int) -> Windows:
        """Keep the windows of at least `n_cells` cells."""
        keep = self._lengths >= n_cells
        return self if keep.all() else replace(self, first=self.first[keep], last=self.last[keep])

    @cached_property
    def rows(self) -> Ints:
        """The number of rows in each window."""
        start = self.cells.start
        return start[self.last] + self.cells.count[self.last] - start[self.first]

    @cached_property
    def weight(self) -> Floats:
        """Each window's claim on alpha. Small ones get little, as there are many of them."""
        # Sizes are rounded to half octaves, so that windows of one size share a weight.
        octaves = np.round(2 * np.log2(self.rows.max() / self.rows)) / 2
        return np.where(octaves == 0, _WHOLE_RANGE_WEIGHT, 2 ** (-self.size_power * octaves))

    def level_contrasts(self) -> csr_array:
        """Weighted means, which are at least zero on a curve that is. The taper suits a bump."""
        return self._matrix((1 - self._from_centre**2) * self.cells.weight[self._cell])

    def slope_contrasts(self) -> csr_array:
        """Weighted slopes on the ranks of x.

        The coefficients sum to zero and change sign once, so a curve that never falls gives
        a mean of at least zero. Ranks deny a far-off x its leverage.
        """
        weight = self._kernel_weights
        return self._matrix(weight * self._less_mean(self._position, weight))

    def bend_contrasts(self) -> csr_array:
        """Weighted quadratic coefficients, whose mean is at least zero on a convex curve."""
        weight, x = self._kernel_weights * self._trust, self.cells.x
        linear = self._less_mean(self._from_middle, weight)
        linear /= self._each(x[self.last] - x[self.first])
        projector = weight * linear / self._each(self._sum(weight * linear**2))
        quadratic = linear**2
        for _ in range(2):  # once leaves round-off when one x lies far away
            quadratic = self._less_mean(quadratic, weight)
            quadratic -= linear * self._each(self._sum(projector * quadratic))
        return self._matrix(weight * quadratic)

    @cached_property
    def _kernel_weights(self) -> Floats:
        u = self._from_centre
        return (1 - (u * u * u) ** 2) * self.cells.weight[self._cell] * self._trust

    @cached_property
    def _from_centre(self) -> Floats:
        """`_position` for weights that taper at the ends of a window, but not at the data's."""
        lowest = np.where(self.first == 0, 0.0, -1.0)
        highest = np.where(self.last == len(self.cells) - 1, 0.0, 1.0)
        return np.clip(self._position, self._each(lowest), self._each(highest))

    @cached_property
    def _trust(self) -> Floats:
        """Less weight for a lone row far from a window's bulk, as its variance is unknowable."""
        reach = _BULK_REACH * (self._quantile(0.75) - self._quantile(0.25))
        remoteness = np.maximum((self._from_middle / self._each(reach)) ** 2, 1)
        replicated = np.minimum((self.cells.count - 1) / 4, 1) ** 2
        return np.maximum(1 / remoteness, replicated[self._cell])

    @cached_property
    def _from_middle(self) -> Floats:
        return self.cells.x[self._cell] - self._each(self._quantile(0.5))

    def _quantile(self, share: float) -> Floats:
        position = self.first + share * (self.last - self.first)
        return np.interp(position, np.arange(len(self.cells)), self.cells.x)

    @cached_property
    def _lengths(self) -> Ints:
        return self.last - self.first + 1

    @cached_property
    def _offsets(self) -> Ints:
        return np.concatenate(([0], np.cumsum(self._lengths)))

    @cached_property
    def _cell(self) -> Ints:
        """The cells of every window, end to end."""
        return np.arange(self._offsets[-1]) + np.repeat(
            self.first - self._offsets[:-1], self._lengths
        )

    @cached_property
    def _position(self) -> Floats:
        """Where each cell lies in its window, between -1 and 1."""
        centre = self.cells.start[self.first] + self.rows / 2
        return (self.cells.midrank[self._cell] - self._each(centre)) * self._each(2 / self.rows)

    def _each(self, per_window: Floats) -> Floats:
        return np.repeat(per_window, self._lengths)

    def _sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._offsets[:-1])

    def _less_mean(self, values: Floats, weight: Floats) -> Floats:
        return values - self._each(self._sum(weight * values) / self._sum(weight))

    def _matrix(self, coefficients: Floats) -> csr_array:
        """One window a row, scaled so that its absolute values sum to one."""
        coefficients = coefficients / self._each(self._sum(np.abs(coefficients)))
        shape = len(self.first), len(self.cells)
        matrix = csr_array((coefficients, self._cell, self._offsets), shape=shape)
        matrix.has_canonical_format = True
        return matrix


@lru_cache(maxsize=64)
def _layout(n: int, resolution: int) -> Floats:
    """The ranks at which the windows start and end. Fits of one size share them."""
    smallest = max(np.clip(n / 8, 3, 5), _FEWEST_CELLS * n / resolution)
    sizes = n / 2 ** (np.arange(np.floor(2 * np.log2(n / smallest) + 0.3) + 1) / 2)
    ends = []
    for size in sizes.round():
        steps = int(np.ceil((n - size) / max(size / _STEPS_PER_WINDOW, 1)))
        # Rounding outwards at the halves keeps the layout symmetric.
        start = np.linspace(0, n - size, steps + 1)
        ends.append((start + 0.4999, start + size - 0.4999))
    return np.concatenate(ends, axis=1)
