"""Whittle's likelihood of a series as a smooth signal plus white, AR or random-walk noise.

The cosine coefficients of such a series are nearly independent, with the spectrum as their
variance. A smooth signal's spectrum falls at least as ω⁻⁴, and that of noise at most as ω⁻².
The prior weights balance false claims against power in benchmarks/series.py and designs.py.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import expit, log_ndtr

from phreg._arrays import Floats

_AUTOCORRELATIONS = 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95, 1.0
_FILTERS = (0, 1), (-0.4, 0.5), (0.2, 0.15), (0.5, 0.05)  # a second AR(1), and its prior weight
_WHITE_VARIANCES = 0.3, 1, 3, 10, 30, 100, 400, 2000  # over the AR(1)'s innovation variance
# The prior odds of dependence, and the prior chance that independent rows lie about a line.
_ODDS, _STRAIGHT = 0.4, 0.4
_CAUTION = 0.62  # the posterior quantile of the spectrum that is used
_LONG = 170  # terms; slow noise beneath white noise takes about so many to tell from a signal
# Dependence that is less probable than this is left out, and likewise independence. Windows share
# alpha as if each were a fresh chance, so a small doubt in all of them would be paid many times.
_TRIMMED = 0.3
_EXCESS_SD = 1.5  # of the log of a series' roughness over what its replicates imply


class Prior(NamedTuple):
    """What is known of a series before its spectrum is seen.

    Independent rows would give a term the variance `own`. Their replicates or counts imply
    `yardstick`, to `df` degrees of freedom. `doubt` is the log of how much less likely a random
    walk is than in a known series, and `gate` the chance that any dependence is possible. The
    noise's autocorrelation is at most `slowest`.
    """

    own: float
    yardstick: float
    df: float
    doubt: float
    gate: float = 1.0
    slowest: float = 1.0


class Dependence(NamedTuple):
    """The spectrum in `excess` of independent rows', with words for the likeliest kind."""

    excess: Floats
    share: float  # of the variance of the slowest waves
    cov_type: str
    lag_one: float


class Spectra:
    """The candidate spectra of n values, in bands: one row a noise, one column a signal."""

    def __init__(self, n: int, with_signal: bool) -> None:
        edges = np.unique(np.r_[np.geomspace(1, n, 60), np.linspace(1, n, 20)].round().astype(int))
        self.start, self.frequency = edges[:-1], np.pi * (edges[:-1] + edges[1:] - 1) / 2 / n
        models: list[tuple[Floats, float, float]] = [(np.ones(len(self.start)), 0.0, 0.0)]
        length = min(n / _LONG, 1) ** 2
        for rho in _AUTOCORRELATIONS:
            alone, weight = self._ar(rho), np.exp(-2 * rho) * (5 if rho == 1 else 1)
            models += [(alone * self._ar(r), weight * w, rho) for r, w in _FILTERS if rho + r > 0]
            models += [
                (alone + v, weight * length / 2.5, rho)
                for v in _WHITE_VARIANCES
                if 4 * v < alone[0]
            ]
        self.noise, weights, self.rho = map(np.array, zip(*models, strict=True))

        # A signal crosses the noise at some frequency, and is level over the lowest two.
        crossings = np.geomspace(3 * np.pi / n, np.pi, int(2 * np.log2(n)) * with_signal)
        level = self.noise[:, self.frequency.searchsorted(crossings).clip(max=len(self.start) - 1)]
        fall = crossings[:, None] / np.maximum(self.frequency, 2 * np.pi / n)
        signals = [0 * self.noise[:, None], *(level[..., None] * fall**power for power in (4, 8))]
        total = self.noise[:, None] + np.concatenate(signals, axis=1)
        self.inverse, self.log = 1 / total, np.log(total)
        rarity = np.outer([0.25, 1], 1 / crossings).ravel()
        prior = np.outer(weights / weights.sum(), np.r_[1, 0.7 * rarity / rarity.sum()])
        prior[0] = np.r_[_STRAIGHT, (1 - _STRAIGHT) * rarity / rarity.sum()]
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
    is_white: bool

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
        count = free if len(spectra.log[0]) == 1 else np.minimum(np.arange(n) // 2, 1) * 1.0
        weight, scale = spectra.weigh(residual, count)
        best = np.unravel_index(weight.argmax(), weight.shape)
        spectrum = spectra.unbanded(scale[best] / spectra.inverse[best], n)
        return cls(spectra, residual, free, _log_total(weight), spectrum, bool(best[0] == 0))

    def chance(self, prior: Prior) -> float:
        """That the noise is dependent."""
        weight, _, independent = self._weigh(prior)
        chance = prior.gate * expit(_log_total(weight) - independent)
        return float(np.clip((chance - _TRIMMED) / (1 - 2 * _TRIMMED), 0, 1))

    def dependence(self, prior: Prior, chance: float) -> Dependence:
        """Average over the models of the noise, of which the dependent ones have that chance."""
        spectra, n, (weight, scale, _) = self.spectra, len(self.residual), self._weigh(prior)
        posterior = np.exp(weight - _log_total(weight))
        mass = posterior.sum(axis=1) + 1e-300
        shape = (
            np.log(spectra.noise)
            + (posterior * np.log(scale)).sum(axis=1, keepdims=True) / mass[:, None]
        )
        # Each frequency's log variance over that of independent rows, which it cannot be under.
        ratio = np.quantile(shape, _CAUTION, axis=0, weights=mass, method="inverted_cdf") - np.log(
            prior.own
        )
        cautious = np.sqrt(chance) * ratio.clip(0, 100)
        cov_type = "robust" if chance < 0.5 else "cluster" if posterior[0].sum() > 0.5 else "serial"
        fitted = spectra.unbanded(np.exp(mass @ shape), n)
        lag_one = float(fitted @ np.cos(frequencies(n)) / fitted.sum())
        excess = prior.own * (spectra.unbanded(np.exp(cautious), n) - 1)
        return Dependence(excess, float(1 - np.exp(-cautious[0])), cov_type, lag_one)

    def _weigh(self, prior: Prior) -> tuple[Floats, Floats, float]:
        """The dependent models' log weights and scales, and the log weight of independence."""
        spectra, (_, yardstick, df, doubt, *_) = self.spectra, prior
        weight, scale = spectra.weigh(self.residual, self.free)
        excess = np.log(scale * spectra.noise[:, -1:] / (yardstick + 1e-300) + 1e-9).clip(max=20)
        error = np.sqrt(2 / max(df, 1e-3) + 2 / len(self.residual))
        independent = weight[0] - (excess[0].clip(0) / error) ** 2 / 2 - np.log(error)
        # Otherwise the true excess is half-normal, so the observed one is skew-normal.
        spread = np.hypot(error, _EXCESS_SD)
        weight += log_ndtr(excess * _EXCESS_SD / error / spread) - (excess / spread) ** 2 / 2
        weight += np.log(2 * _ODDS / spread)
        weight[1:] -= doubt * (spectra.rho[1:, None].clip(0.2) if doubt > 0 else 1)
        weight[spectra.rho > prior.slowest] = -np.inf
        weight[0] -= max(doubt, 0) / 5 if df else np.inf
        return weight, scale, _log_total(independent)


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
