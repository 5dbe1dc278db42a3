"""The cell means with their uncertainty: all that the verdicts and the band read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri, stdtr

from phreg._arrays import Floats
from phreg.regression.noise.base import Contrasts, Noise, quadratic_forms
from phreg.regression.noise.estimation import estimation_error
from phreg.regression.prepare.covariates import Coefficients
from phreg.regression.prepare.rows import Prepared
from phreg.smoothing.cells import Cells


@dataclass(frozen=True, eq=False)
class CellMeans:
    """Cell means, their noise, and simulated copies of that noise.

    Attributes
    ----------
    shared
        A factor of the covariance that estimating the covariates' coefficients adds.
    covariance
        The total, as a vector of variances if the cells are independent.
    draws
        Simulated noise in units of `sd`, one column a draw.
    """

    cells: Cells
    noise: Noise
    coefficients: Coefficients
    shared: Floats | None
    round_off: float
    covariance: Floats
    sd: Floats
    draws: Floats

    @classmethod
    def simulate(
        cls, prepared: Prepared, cells: Cells, noise: Noise, n_draws: int, rng: np.random.Generator
    ) -> CellMeans:
        """Total the covariance and draw Gaussian noise from it."""
        coefficients, shared = estimation_error(prepared, cells, noise)
        # Looking up 65,536 quantiles is several times faster than drawing normals.
        codes = rng.integers(1 << 16, size=(len(cells), n_draws), dtype=np.uint16)
        draws, covariance = _normal_quantiles().take(codes), noise.covariance
        round_off = prepared.round_off
        if covariance.ndim == 1 and shared is None:
            covariance = covariance + round_off**2
            sd = np.sqrt(covariance)
        else:
            covariance = np.diag(covariance) if covariance.ndim == 1 else covariance.copy()
            if shared is not None:
                covariance += shared @ shared.T
            np.fill_diagonal(covariance, covariance.diagonal() * (1 + 1e-6) + round_off**2)
            sd = np.sqrt(covariance.diagonal())
            draws = np.linalg.cholesky(covariance / np.outer(sd, sd)).astype(np.float32) @ draws
        return cls(cells, noise, coefficients, shared, round_off, covariance, sd, draws)

    def estimate(self, contrasts: Contrasts) -> tuple[Floats, Floats, Floats]:
        """The value of each contrast, its standard error and its degrees of freedom."""
        variance, df = self.noise.assess(contrasts)
        if self.shared is not None:
            variance = variance + np.square(contrasts @ self.shared).sum(axis=1)
        round_off = self.round_off * (abs(contrasts) @ np.ones(len(self.cells)))
        return contrasts @ self.cells.y, np.sqrt(variance + round_off**2), df

    def scores(self, contrasts: Contrasts) -> Floats:
        """Each contrast as a normal score, lowered where its skewness would inflate it."""
        value, se, df = self.estimate(contrasts)
        t, skewness = value / se, self.noise.skewness(contrasts)
        # Hall's (1992) transformation removes the skew of a studentised mean.
        even = t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6
        size = np.clip(even * np.sign(t), 0, np.abs(t))
        return -np.sign(t) * ndtri(np.maximum(stdtr(df, -size), 1e-300))

    def standardise(self, contrasts: Contrasts) -> Floats:
        """Rescale contrasts so that each turns `draws` into standard normal values."""
        norm = np.sqrt(quadratic_forms(contrasts, self.covariance))
        if isinstance(contrasts, np.ndarray):
            standard = contrasts * self.sd / norm[:, None]
            standard[np.abs(standard) < 1e-9] = 0  # subnormal floats would slow products down
            return standard.astype(np.float32)
        row = np.repeat(np.arange(len(norm)), np.diff(contrasts.indptr))
        standard = np.zeros(contrasts.shape, dtype=np.float32)
        standard[row, contrasts.indices] = contrasts.data * self.sd[contrasts.indices] / norm[row]
        return standard


@cache
def _normal_quantiles() -> Floats:
    return ndtri((np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.float32)
