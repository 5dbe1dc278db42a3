"""An autoregression fitted to residuals, which lack the frequencies that the trend took."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, irfft, next_fast_len, rfft
from scipy.linalg import solve_toeplitz

from phreg._arrays import Floats

_HIGHEST_ORDER = 26
_COST_PER_TERM = 2.5
_LEANING = 1.7  # towards ARMA, as too short a memory gives false claims
_AR_GRID = 1 - np.geomspace(0.7, 0.02, 20)
_MA_SHARES = np.linspace(0.15, 0.95, 17)
_BANDS = 150
_REFILL_ROUNDS = 25
_MOST_FREQUENCIES = 2048


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A stationary AR model of `n` values, of which a trend took `n_lost` low frequencies.

    `jacobian` holds the derivatives of the coefficients with respect to the free parameters.
    """

    coefficients: Floats
    innovation_variance: float
    n: int
    n_lost: int
    jacobian: Floats
    name: str

    @classmethod
    def fit(cls, residual: Floats, n_lost: int) -> Autoregression:
        """Choose between AR(p) and ARMA(1, 1), which is AR(1) seen through white noise."""
        n = len(residual)
        starts = np.unique(np.geomspace(n_lost, n, _BANDS + 1).astype(int))
        starts = starts[starts < n]
        counts = np.diff(starts, append=n)
        power = np.add.reduceat(dct(residual, norm="ortho") ** 2, starts)
        frequency = np.pi * (starts + (counts - 1) / 2) / n

        def deviance(coefficients: Floats) -> tuple[Floats, Floats]:
            """Whittle's, over the frequencies that are left; and the innovation variance."""
            gain = np.abs(1 - _waves(frequency, len(coefficients)) @ coefficients).T ** 2
            variance = gain @ power / counts.sum() + 1e-300
            return counts.sum() * np.log(variance) - np.log(gain) @ counts, variance

        plain = cls._best_order(residual, n_lost)
        ar, share = (axis.ravel() for axis in np.meshgrid(_AR_GRID, _MA_SHARES))
        ma, lags = np.minimum(ar * share, 0.85), np.arange(min(_HIGHEST_ORDER, n // 2))[:, None]
        deviances, variances = deviance((ar - ma) * ma**lags)
        k, to_beat = np.argmin(deviances), deviance(plain.coefficients)[0]
        if deviances[k] + _COST_PER_TERM * 2 > to_beat + _COST_PER_TERM * plain.order + _LEANING:
            return plain
        decay = ma[k] ** lags
        jacobian = np.hstack((decay, decay * ((ar[k] - ma[k]) * lags / ma[k] - 1)))
        return cls((ar[k] - ma[k]) * decay[:, 0], variances[k], n, n_lost, jacobian, "ARMA(1, 1)")

    @classmethod
    def _best_order(cls, residual: Floats, n_lost: int) -> Autoregression:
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
        variance, order = max(variance, 1e-12 * autocovariance[0]), len(coefficients)
        return cls(coefficients, variance, n, n_lost, np.eye(order), f"AR({order})")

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
            self.innovation_variance
            / np.abs(1 - _waves(frequency, self.order) @ self.coefficients) ** 2
        )
        return spectrum @ np.cos(np.outer(frequency, np.arange(highest_lag + 1))) / self.n

    def _log_spectrum_gradient(self, frequency: Floats) -> Floats:
        waves = _waves(frequency, self.order)
        by_coefficient = 2 * (waves / (1 - waves @ self.coefficients)[:, None]).real
        return np.column_stack((np.ones(len(frequency)), by_coefficient @ self.jacobian))


def _waves(frequency: Floats, order: int) -> np.ndarray:
    return np.exp(-1j * np.outer(frequency, np.arange(1, order + 1)))
