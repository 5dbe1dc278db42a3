"""The Gaussian kernel density estimate: exact at points, and binned on a lattice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.smoothing.lattice import Lattice, convolve

_PAIRS_AT_ONCE = 1 << 20
# By dimension, in bandwidths: the side of a cell, and how far from the data the lattice reaches.
_CELL = {1: 0.2, 2: 0.27, 3: 0.4, 4: 0.7}
_REACH = {1: 4.0, 2: 4.0, 3: 3.0, 4: 2.5}
_MOST_CELLS = {1: 1 << 18, 2: 1 << 20, 3: 1 << 21, 4: 1 << 22}


def log_density(points: Floats, sample: Floats, matrix: Floats) -> Floats:
    """Evaluate the logarithm exactly, a few points at a time."""
    from scipy.spatial.distance import cdist

    frame = Frame.of(sample, matrix)
    points, sample = frame.enter(points), frame.enter(sample)
    result = np.empty(len(points))
    step = max(_PAIRS_AT_ONCE // len(sample), 1)
    for first in range(0, len(points), step):
        squared = cdist(points[first : first + step], sample, "sqeuclidean")
        nearest = squared.min(axis=1)
        terms = np.exp(-0.5 * np.minimum(squared - nearest[:, None], 200))
        result[first : first + step] = np.log(terms.mean(axis=1)) - nearest / 2
    return result - np.log(frame.volume) - sample.shape[1] / 2 * np.log(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates around the medians in which a bandwidth matrix is the identity."""

    centre: Floats
    sd: Floats
    root: Floats

    @classmethod
    def of(cls, sample: Floats, matrix: Floats) -> Frame:
        sd = np.sqrt(matrix.diagonal())
        values, vectors = np.linalg.eigh(matrix / np.outer(sd, sd))
        return cls(np.median(sample, axis=0), sd, (vectors * np.sqrt(values)) @ vectors.T)

    @property
    def volume(self) -> float:
        return float(self.sd.prod() * np.linalg.det(self.root))

    def enter(self, points: Floats) -> Floats:
        return (points - self.centre) / self.sd @ np.linalg.inv(self.root)

    def leave(self, points: Floats) -> Floats:
        return points @ self.root * self.sd + self.centre


@dataclass(frozen=True, eq=False)
class BinnedKDE:
    """A sample binned once, to be smoothed by multiples of one bandwidth matrix."""

    n: int
    frame: Frame
    lattice: Lattice
    counts: Floats

    @classmethod
    def of(cls, sample: Floats, matrix: Floats, widest: float = 1.0) -> BinnedKDE:
        (n, d), frame = sample.shape, Frame.of(sample, matrix)
        points = frame.enter(sample)
        lattice = Lattice.at_most(points, _CELL[d], _REACH[d] * widest, _MOST_CELLS[d])
        return cls(n, frame, lattice, lattice.count_linear(points).astype(np.float32))

    def density(self, multiple: float = 1.0, floor_share: float = 0.15) -> Floats:
        """The estimate in the frame's units, raised to a floor at which no bump is lost.

        Binning has done some of the smoothing already. The floor is a share of the peak of a lone
        row, and spares the barcode most of its work.
        """
        cell = self.lattice.cell[0]
        sd = np.sqrt(max((multiple / cell) ** 2 - 1 / 6, 0.1))
        steps = np.arange(-np.ceil(4.5 * sd), np.ceil(4.5 * sd) + 1)
        kernel = np.exp(-((steps / sd) ** 2) / 2)
        kernel /= kernel.sum() * cell
        floor = np.float32(floor_share * kernel.max() ** self.counts.ndim)
        return np.maximum(convolve(self.counts, kernel), floor) / np.float32(self.n)

    def positions(self, cells: Ints) -> Floats:
        """Where cells lie, in the data's units."""
        return self.frame.leave(self.lattice.positions(cells))
