"""The Gaussian kernel density estimate: exact at points, and binned on a lattice."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phreg._arrays import Bools, Floats, Ints, sums_by
from phreg.smoothing.domain import Domain
from phreg.smoothing.lattice import Lattice, convolve
from phreg.smoothing.tally import Tally
from phreg.smoothing.ties import rounding_cells

_PAIRS_AT_ONCE = 1 << 20
# By dimension, in bandwidths: the side of a cell, and how far from the data the lattice reaches.
_CELL = {1: 0.2, 2: 0.27, 3: 0.4, 4: 0.7}
_REACH = {1: 4.0, 2: 4.0, 3: 3.0, 4: 2.5}
_MOST_CELLS = {1: 1 << 18, 2: 1 << 20, 3: 1 << 21, 4: 1 << 22}
# A kernel leaves a ripple of 8% between values that are this many bandwidths apart.
_WIDEST_CELL = 2.5
_MOST_PARTS = 64


class Centres(NamedTuple):
    """Where the kernels sit, with their mass."""

    values: Floats
    mass: Floats
    domain: Domain

    @classmethod
    def plain(cls, values: Floats) -> Centres:
        return cls(values, np.ones(len(values)), Domain.open(values.shape[1]))

    @classmethod
    def of(cls, tally: Tally, matrix: Floats) -> Centres:
        """The rows, but with a tied value spread over its cell if the kernel is too narrow to."""
        values, mass, count = tally.values, tally.mass, tally.count
        for k, bandwidth in enumerate(np.sqrt(matrix.diagonal())):
            own, position = np.unique(values[:, k], return_inverse=True)
            total = sums_by(position, count)
            lower, width = (cell[position] for cell in rounding_cells(own, total))
            wide = (width > _WIDEST_CELL * bandwidth) & (total[position] > 1)
            if not wide.any():
                continue
            parts = np.where(wide, np.minimum(np.ceil(width / bandwidth), _MOST_PARTS), 1).astype(
                int
            )
            row = np.repeat(np.arange(len(parts)), parts)
            share = (np.arange(len(row)) - (parts.cumsum() - parts)[row] + 0.5) / parts[row]
            values, mass, count = values[row], (mass / parts)[row], (count / parts)[row]
            spread = (lower[row] + share * width[row]).clip(*tally.domain.limits[k])
            values[:, k] = np.where(wide[row], spread, values[:, k])
        return cls(values, mass, tally.domain)


def log_density(points: Floats, centres: Centres, matrix: Floats) -> Floats:
    """Evaluate the logarithm exactly, folding what falls beyond the domain back into it."""
    points = centres.domain.cut(points)
    images = [_log_sum(own, centres, matrix) for own in centres.domain.images(points)]
    with np.errstate(invalid="ignore"):  # a missing point
        total = np.logaddexp.reduce(images)
    return np.where(centres.domain.holds(points) | np.isnan(total), total, -np.inf)


def _log_sum(points: Floats, centres: Centres, matrix: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    frame, share = Frame.of(centres.values, matrix), centres.mass / centres.mass.sum()
    points, sample = frame.enter(points), frame.enter(centres.values)
    result = np.empty(len(points))
    step = max(_PAIRS_AT_ONCE // len(sample), 1)
    for first in range(0, len(points), step):
        squared = cdist(points[first : first + step], sample, "sqeuclidean")
        nearest = squared.min(axis=1)
        terms = np.exp(-0.5 * np.minimum(squared - nearest[:, None], 200))
        result[first : first + step] = np.log(terms @ share) - nearest / 2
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
        return np.dot((points - self.centre) / self.sd, np.linalg.inv(self.root))

    def leave(self, points: Floats) -> Floats:
        return points @ self.root * self.sd + self.centre


@dataclass(frozen=True, eq=False)
class BinnedKDE:
    """A sample binned once, to be smoothed by multiples of one bandwidth matrix."""

    n: float
    frame: Frame
    lattice: Lattice
    counts: Floats
    inside: Bools | bool

    @classmethod
    def of(cls, centres: Centres, matrix: Floats, widest: float = 1.0) -> BinnedKDE:
        (values, mass, domain), frame = centres, Frame.of(centres.values, matrix)
        d, weight = values.shape[1], mass
        reach = _REACH[d] * widest
        if not domain.is_open:
            images = np.vstack(domain.images(values))
            near = (np.abs(images - images.clip(*domain.limits.T)) <= reach * frame.sd).all(axis=1)
            values, weight = images[near], np.resize(mass, len(images))[near]
        points = frame.enter(values)
        inside: Bools | bool = True
        lattice = Lattice.at_most(points, _CELL[d], reach, _MOST_CELLS[d])
        counts = lattice.count_linear(points, weight)
        if not domain.is_open:
            cells = frame.leave(lattice.positions(np.arange(counts.size)))
            inside = domain.holds(cells).reshape(lattice.shape)
        return cls(mass.sum(), frame, lattice, counts.astype(np.float32), inside)

    def density(self, multiple: float = 1.0, floor_share: float = 0.15) -> Floats:
        """The estimate in the frame's units, raised to a floor at which no bump is lost.

        Binning has done some of the smoothing already. The floor is a share of the peak of a lone
        row, and spares the barcode most of its work.
        """
        smoothed, lone_peak = self._smoothed(multiple)
        return np.maximum(smoothed * self.inside, floor_share * lone_peak) / np.float32(self.n)

    def at(self, points: Floats) -> Floats:
        """The estimate in the data's units, interpolated between the nodes."""
        from scipy.interpolate import interpn

        heights = self._smoothed(1)[0].astype(float) / self.n / self.frame.volume
        return interpn(self.lattice.axes, heights, self.frame.enter(points), "linear", False, 0)

    def _smoothed(self, multiple: float) -> tuple[Floats, np.float32]:
        """The smoothed counts, and the peak that a lone row gives."""
        cell = self.lattice.cell[0]
        sd = np.sqrt(max((multiple / cell) ** 2 - 1 / 6, 0.1))
        steps = np.arange(-np.ceil(4.5 * sd), np.ceil(4.5 * sd) + 1)
        kernel = np.exp(-((steps / sd) ** 2) / 2)
        kernel /= kernel.sum() * cell
        return convolve(self.counts, kernel), np.float32(kernel.max() ** self.counts.ndim)

    def positions(self, cells: Ints) -> Floats:
        """Where cells lie, in the data's units."""
        return self.frame.leave(self.lattice.positions(cells))
