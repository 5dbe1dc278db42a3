"""Choosing the bandwidth from the data."""

from dataclasses import replace

import numpy as np

from phreg.regression.covariance.moments import Covariance, diagonal
from phreg.regression.curve.level import Smoother
from phreg.regression.curve.support import bulk
from phreg.smoothing.nadaraya_watson import fit_at_data

_LADDER_RATIO = 1.35
# Mallows' Cp charges 2 a parameter; a slope wants a smoother curve than a level does.
_COST_PER_PARAMETER = 3.0
# Under slow noise Cp tolerates a curve that visibly misses the mean of y. This many sd is too far.
_MOST_BIAS = 0.075


def choose_bandwidth(kernel: Smoother, covariance: Covariance) -> float:
    """Step down from a quarter of the range to the lowest Cp of the local-linear fit."""
    cells, total = kernel.cells, covariance.own
    width, finest = bulk(cells), float(np.quantile(np.diff(cells.x), 0.1, method="lower")) / 3
    noise_level = cells.weight @ diagonal(total)
    bandwidth = best = max(width / 4, finest)
    spread = np.ptp(cells.y) or 1
    y = ((cells.y - cells.y.mean()) / spread).astype(np.float32)
    offsets = np.clip((cells.x - cells.x[:, None]) / width, -1e6, 1e6).astype(np.float32)
    totals = [total, covariance.noise.sandwich]
    spent, has_risen = 0.0, False
    lowest, sd = np.inf, np.sqrt(np.cov(y, aweights=cells.weight, bias=True))
    while bandwidth >= finest:
        positions = replace(kernel, bandwidth=bandwidth).positions
        fitted, *own_shares = fit_at_data(offsets, cells.weight, positions, y, totals)
        residual = y - fitted
        misfit = cells.weight @ residual**2 * spread**2
        # Charging the rows' own variance keeps outliers from being chased.
        optimism = max(float(cells.weight @ own) for own in own_shares)
        score = misfit + _COST_PER_PARAMETER * optimism
        # A second, narrower minimum must win by a standard error of the difference.
        by_chance = np.sqrt(2 * abs(optimism - spent) * noise_level / len(cells))
        if abs(cells.weight @ residual) > _MOST_BIAS * sd * cells.weight.sum():
            best = bandwidth if lowest == np.inf else best
        elif score < lowest - has_risen * by_chance:
            lowest, best, spent, has_risen = score, bandwidth, optimism, False
        elif misfit + optimism < 1.15 * noise_level:
            break  # only noise is left to fit
        else:
            has_risen = True
        bandwidth /= _LADDER_RATIO
    return float(best)
