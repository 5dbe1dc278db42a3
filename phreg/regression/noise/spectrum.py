"""Whittle's likelihood of a series as a smooth signal plus white, AR or random-walk noise.

The cosine coefficients of such a series are nearly independent, with the spectrum as their
variance. A smooth signal's spectrum falls at least as ω⁻⁴, and that of noise at most as ω⁻².
The prior weights balance false claims against power in benchmarks/series.py and designs.py.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import dct
from scipy.special import log_ndtr

from phreg._arrays import Floats

_AUTOCORRELATIONS = 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95, 1.0
_FILTERS = (0, 1), (-0.4, 0.5), (0.2, 0.15), (0.5, 0.1)  # a second AR(1), and its prior weight
_WHITE_VARIANCES = 0.3, 1, 3, 10, 30, 100, 400, 2000  # over the AR(1)'s innovation variance
_ODDS = 0.05
_CAUTION = 0.6  # the posterior quantile of the spectrum that is used
_EXCESS_SD = 1.5  # of the log of a series' roughness over what its replicates imply


class Spectra:
    """The candidate spectra of n values, in bands: one row a noise, one column a signal."""

    def __init__(self, n: int, with_signal: bool) -> None:
        edges = np.unique(np.r_[np.geomspace(1, n, 60), np.linspace(1, n, 20)].round().astype(int))
        self.start, self.frequency = edges[:-1], np.pi * (edges[:-1] + edges[1:] - 1) / 2 / n
        models: list[tuple[Floats, float, float]] = [(np.ones(len(self.start)), 0.0, 0.0)]
        for rho in _AUTOCORRELATIONS:
            alone, weight = self._ar(rho), np.exp(-2 * rho) * (6 if rho == 1 else 1)
            models += [(alone * self._ar(r), weight * w, rho) for r, w in _FILTERS if rho + r > 0]
            models += [(alone + v, weight / 4, rho) for v in _WHITE_VARIANCES if 4 * v < alone[0]]
        self.noise, weights, self.rho = map(np.array, zip(*models, strict=True))

        # A signal crosses the noise at some frequency, and is level over the lowest two.
        crossings = np.geomspace(3 * np.pi / n, np.pi, int(2 * np.log2(n)) * with_signal)
        level = self.noise[:, self.frequency.searchsorted(crossings).clip(max=len(self.start) - 1)]
        fall = crossings[:, None] / np.maximum(self.frequency, 2 * np.pi / n)
        signals = [0 * self.noise[:, None], *(level[..., None] * fall**power for power in (4, 8))]
        total = self.noise[:, None] + np.concatenate(signals, axis=1)
        self.inverse, self.log = 1 / total, np.log(total)
        rarity = np.tile(crossings**-0.7, 2)
        prior = np.outer(weights / weights.sum(), np.r_[1, 0.7 * rarity / rarity.sum()])
        prior[0] = np.r_[0.3, 0.7 * rarity / rarity.sum()]
        self.log_prior = np.log(prior)

    def _ar(self, rho: float) -> Floats:
        return 1 / (1 + rho**2 - 2 * rho * np.cos(self.frequency))

    def unbanded(self, spectrum: Floats, n: int) -> Floats:
        """Interpolate a spectrum to all n frequencies."""
        return np.exp(np.interp(frequencies(n), self.frequency, np.log(spectrum)))

    def weigh(self, coefficients: Floats, count: Floats) -> tuple[Floats, Floats]:
        """Each candidate's log posterior weight and scale; a coefficient may count in part."""
        power, count = (np.add.reduceat(v, self.start) for v in (coefficients**2, count))
        scale = self.inverse @ power / count.sum() + 1e-300
        return self.log_prior - (count.sum() * np.log(scale) + self.log @ count) / 2, scale


candidates = lru_cache(maxsize=4)(Spectra)


@dataclass(frozen=True, eq=False)
class Whittle:
    """The cosine coefficients that some fitted columns leave, and their likeliest spectrum."""

    spectra: Spectra
    residual: Floats
    free: Floats
    evidence: float
    spectrum: Floats

    @classmethod
    def fit(cls, values: Floats, columns: Floats, spectra: Spectra, start: Floats) -> Whittle:
        """Fit the columns by generalised least squares under the spectrum `start`."""
        n, root = len(values), np.sqrt(start)
        white = dct(np.vstack((values, columns)), norm="ortho") / np.r_[np.inf, root[1:]]
        basis, strength, _ = np.linalg.svd(white[1:].T, full_matrices=False)
        basis = basis[:, strength > 1e-9 * strength.max(initial=0)]
        residual = (white[0] - basis @ (white[0] @ basis)) * root
        free = 1 - (basis**2).sum(axis=1)
        # Only given columns are charged to the frequencies that they took, as in REML.
        weight, scale = spectra.weigh(residual, free if len(spectra.log[0]) == 1 else np.ones(n))
        best = np.unravel_index(weight.argmax(), weight.shape)
        spectrum = spectra.unbanded(scale[best] / spectra.inverse[best], n)
        return cls(spectra, residual, free, _log_total(weight), spectrum)

    def noise(self, yardstick: float, df: float, doubt: float) -> tuple[str, Floats]:
        """The likeliest `cov_type`, and a cautious spectrum of the noise.

        Independent rows would give the variance `yardstick`, known to `df` degrees of freedom.
        `doubt` is the log of how much less likely a random walk is than in a known series.
        """
        spectra, n = self.spectra, len(self.residual)
        weight, scale = spectra.weigh(self.residual, self.free)
        excess = np.clip(
            np.log(scale * spectra.noise[:, -1:]) - np.log(yardstick + 1e-300), -20, 20
        )
        error = np.sqrt(2 / max(df, 1e-3) + 2 / n)
        independent = weight[0] - (excess[0].clip(0) / error) ** 2 / 2 - np.log(error)
        # Otherwise the true excess is half-normal, so the observed one is skew-normal.
        spread = np.hypot(error, _EXCESS_SD)
        weight += log_ndtr(excess * _EXCESS_SD / error / spread) - (excess / spread) ** 2 / 2
        # Odds that grow as √n keep false alarms about as rare, until a series is long.
        weight += np.log(2 * _ODDS * np.sqrt(min(n, 300)) / spread)
        weight[1:] -= doubt * (spectra.rho[1:, None].clip(0.2) if doubt > 0 else 1)
        weight[0] -= max(doubt, 0) / 5 if df else np.inf
        serial, shared, alone = map(_log_total, (weight[1:], weight[0], independent))
        cov_type = "serial" if serial > shared else "cluster"

        weight[0] = np.logaddexp(weight[0], independent)
        posterior = np.exp(weight - weight.max()) + 1e-300
        noise = spectra.noise * np.exp(np.average(np.log(scale), 1, posterior))[:, None]
        cautious = np.quantile(
            noise, _CAUTION, axis=0, weights=posterior.sum(1), method="inverted_cdf"
        )
        rather_alone = alone > np.logaddexp(serial, shared)
        return "robust" if rather_alone else cov_type, spectra.unbanded(cautious, n)


def is_walk(spectrum: Floats) -> bool:
    """Whether it keeps up at least half of a random walk's rise towards the slowest waves."""
    walk = 1 / np.sin(frequencies(len(spectrum))[2:] / 2) ** 2
    return bool((spectrum[2:] > walk * spectrum[-1] / 2).all())


def frequencies(n: int) -> Floats:
    """Those of the cosine transform, in radians a step."""
    return np.pi * np.arange(n) / n


def _log_total(weight: Floats) -> float:
    top = max(weight.max(), -1e300)
    return float(top + np.log(np.exp(weight - top).sum() + 1e-300))
