"""An autoregression fitted to residuals, which lack the frequencies that the trend took."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.linalg import solve_toeplitz

from phreg._arrays import Floats

_HIGHEST_ORDER = 26
_COST_PER_TERM = 2.5
_REFILL_ROUNDS = 25
_MOST_FREQUENCIES = 2048


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A stationary AR model of `n` values, of which a trend took `n_lost` low frequencies."""

    coefficients: Floats
    innovation_variance: float
    n: int
    n_lost: int

    @classmethod
    def fit(cls, residual: Floats, n_lost: int) -> Autoregression:
        """Choose the order by penalised likelihood, and fit by Yule-Walker.

        The lost frequencies are refilled from the model until it settles. That approximates
        restricted likelihood, without which the correlation comes out too low.
        """
        n = len(residual)
        highest = int(np.clip(n // 12, 1, _HIGHEST_ORDER))
        # Mirroring the ends matches a cosine basis, and spares Yule-Walker its downward bias.
        mirrored = np.concatenate(
            (residual[highest - 1 :: -1], residual, residual[: -highest - 1 : -1])
        )
        observed = np.array(
            [
                residual @ (mirrored[highest + lag :][:n] + mirrored[highest - lag :][:n]) / (2 * n)
                for lag in range(highest + 1)
            ]
        )
        observed[0] *= 1 + 1e-9
        first_order = cls._settle(observed[:2], n, n_lost)
        refilled = observed + first_order._lost_autocovariance(highest)
        fits = [cls._solve(refilled[: order + 1], n, n_lost) for order in range(1, highest + 1)]
        scores = [n * np.log(fit.innovation_variance) + _COST_PER_TERM * fit.order for fit in fits]
        order = fits[int(np.argmin(scores))].order
        return first_order if order == 1 else cls._settle(observed[: order + 1], n, n_lost)

    @classmethod
    def _settle(cls, observed: Floats, n: int, n_lost: int) -> Autoregression:
        model = cls._solve(observed, n, n_lost)
        for _ in range(_REFILL_ROUNDS):
            before = model.coefficients.sum()
            model = cls._solve(observed + model._lost_autocovariance(model.order), n, n_lost)
            if abs(model.coefficients.sum() - before) < 2e-3 * (1 - before):
                break
        return model

    @classmethod
    def _solve(cls, autocovariance: Floats, n: int, n_lost: int) -> Autoregression:
        coefficients = solve_toeplitz(autocovariance[:-1], autocovariance[1:], check_finite=False)
        variance = autocovariance[0] - coefficients @ autocovariance[1:]
        return cls(coefficients, max(variance, 1e-12 * autocovariance[0]), n, n_lost)

    @property
    def order(self) -> int:
        return len(self.coefficients)

    def innovations(self, values: Floats) -> Floats:
        """What the model cannot predict, scaled to the variance of the values themselves."""
        padded = np.pad(values, (self.order, 0), mode="reflect")
        errors = np.convolve(padded, np.r_[1, -self.coefficients], mode="valid")
        return errors / np.sqrt(self.innovation_variance)

    def autocovariance(self) -> Floats:
        """The model's autocovariance at lags 0 to n - 1."""
        size = 2 * next_fast_len(max(self.n, 2048))
        spectrum = self.innovation_variance / np.abs(rfft(np.r_[1, -self.coefficients], size)) ** 2
        return irfft(spectrum, size)[: self.n]

    def long_run_df(self) -> float:
        """Degrees of freedom of the variance of long sums, from the Fisher information."""
        used = np.linspace(self.n_lost, self.n - 1, min(self.n - self.n_lost, _MOST_FREQUENCIES))
        scores = self._log_spectrum_gradient(np.pi * used / self.n)
        information = scores.T @ scores * (self.n - self.n_lost) / (2 * len(used))
        gradient = self._log_spectrum_gradient(np.array([2 * np.pi / self.n]))[0]
        return float(2 / (gradient @ np.linalg.pinv(information) @ gradient))

    def _lost_autocovariance(self, highest_lag: int) -> Floats:
        # At frequency zero a near unit root would feed on itself without limit.
        frequency = np.pi * np.maximum(np.arange(self.n_lost), 0.5) / self.n
        spectrum = (
            self.innovation_variance / np.abs(1 - self._waves(frequency) @ self.coefficients) ** 2
        )
        return spectrum @ np.cos(np.outer(frequency, np.arange(highest_lag + 1))) / self.n

    def _log_spectrum_gradient(self, frequency: Floats) -> Floats:
        waves = self._waves(frequency)
        by_coefficient = 2 * (waves / (1 - waves @ self.coefficients)[:, None]).real
        return np.column_stack((np.ones(len(frequency)), by_coefficient))

    def _waves(self, frequency: Floats) -> np.ndarray:
        return np.exp(-1j * np.outer(frequency, np.arange(1, self.order + 1)))
