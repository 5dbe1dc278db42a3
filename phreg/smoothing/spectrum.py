"""Sums over all pairs of points, at a cost linear in n, through the sample's power spectrum."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.fft import dct, fftfreq, next_fast_len, rfft, rfftfreq, rfftn

from phreg._arrays import Floats
from phreg.smoothing.lattice import Lattice

_MOST_CELLS = {1: 1 << 16, 2: 1 << 18, 3: 1 << 19, 4: 1 << 21}
_REACH = 2.2


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The squared characteristic function of binned points, scaled so that sums are integrals."""

    n: int
    cell: float
    frequency: Floats
    squared_frequency: Floats
    power: Floats

    @classmethod
    def of(cls, points: Floats, cell: float, widest: float) -> Spectrum:
        """Bin for Gaussian kernels with standard deviations from a few cells up to `widest`."""
        d = points.shape[1]
        lattice = Lattice.at_most(points, cell, _REACH * widest, _MOST_CELLS[d])
        cell, shape = float(lattice.cell[0]), [next_fast_len(size, True) for size in lattice.shape]
        power = np.abs(rfftn(lattice.count_linear(points) / len(points), shape)) ** 2
        power[..., 1:] *= 2  # for the half that a real transform leaves out
        axes = [fftfreq(size) for size in shape[:-1]] + [rfftfreq(shape[-1])]
        power /= reduce(np.multiply.outer, [np.sinc(axis) ** 4 for axis in axes])  # undo binning
        radius = reduce(np.add.outer, [axis**2 for axis in axes])
        inside = np.nonzero(radius < 0.25)
        frequency = (
            np.array([axis[k] for axis, k in zip(axes, inside, strict=True)]) * 2 * np.pi / cell
        )
        volume = np.prod(shape) * cell**d
        return cls(len(points), cell, frequency, (frequency**2).sum(axis=0), power[inside] / volume)

    @classmethod
    def between(cls, points: Floats, lower: float, upper: float, circular: bool) -> Spectrum:
        """That of a column on a circle, or mirrored at both ends of an interval."""
        size, length = _MOST_CELLS[1] // 8, upper - lower
        shares = np.histogram(points, size, (lower, upper))[0] / len(points)
        waves = np.abs(rfft(shares)) if circular else dct(shares) / 2
        frequency = np.arange(len(waves)) * np.pi / length * (1 + circular)
        return cls(len(points), length / size, frequency[None], frequency**2, 2 * waves**2 / length)

    def roughness(self, order: int, width: float) -> float:
        """Estimate the integrated squared derivatives of an order, smoothing pairs by `width`."""
        return float(self.squared_frequency**order @ self._damped(width))

    def curvature(self, width: float) -> Floats:
        """Estimate ∫ ∂ᵢ∂ⱼf ∂ₖ∂ₗf as a (d², d²) matrix."""
        damped = self._damped(width)
        used = self.squared_frequency * width**2 < 60
        frequency = self.frequency[:, used]
        products = (frequency[:, None] * frequency).reshape(-1, frequency.shape[1])
        return (products * damped[used]) @ products.T

    def _damped(self, width: float) -> Floats:
        return self.power * np.exp(-np.minimum(self.squared_frequency * width**2 / 2, 200))


def normal_roughness(order: int, d: int, width: float) -> float:
    """What `Spectrum.roughness` gives for a single point."""
    moments = np.prod(d + 2.0 * np.arange(order))
    return float(moments / (2 * np.pi) ** (d / 2) / width ** (d + 2 * order))
