"""Choosing the bandwidth from the data."""

import numpy as np

from phreg.regression.curve.support import Support, bulk
from phreg.regression.noise.means import CellMeans
from phreg.smoothing.nadaraya_watson import hat_matrix

_LADDER_RATIO = 1.35
# Mallows' Cp charges 2 a parameter; a slope wants a smoother curve than a level does.
_COST_PER_PARAMETER = 3.0


def choose_bandwidth(means: CellMeans, support: Support) -> float:
    """Step down from a quarter of the range to the lowest Cp of the local-linear fit."""
    cells, covariance = means.cells, means.covariance
    spacing, width = np.diff(cells.x)[~np.isin(cells.lower[1:], support.lower)], bulk(cells)
    finest = float(max(np.quantile(spacing, 0.95) / 2.5, 0.8 * np.median(spacing)))
    noise_level = cells.weight @ means.sd**2
    bandwidth = best = max(width / 4, finest)
    spread = np.ptp(cells.y) or 1
    y = ((cells.y - cells.y.mean()) / spread).astype(np.float32)
    distances = np.clip((cells.x - cells.x[:, None]) / width, -1e6, 1e6).astype(np.float32)
    lowest = np.inf
    while bandwidth >= finest:
        smoother = hat_matrix(distances, cells.weight, bandwidth / width)
        misfit = cells.weight @ (y - smoother @ y) ** 2 * spread**2
        if covariance.ndim == 1:
            optimism = cells.weight @ (smoother.diagonal() * covariance)
        else:
            optimism = cells.weight @ np.einsum("ij,ij->i", smoother, covariance)
        score = misfit + _COST_PER_PARAMETER * optimism
        if score < lowest:
            lowest, best = score, bandwidth
        elif misfit + optimism < 1.15 * noise_level:
            break  # only noise is left to fit
        bandwidth /= _LADDER_RATIO
    return float(best)
