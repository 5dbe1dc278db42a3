"""The variance of the rows along x, averaged over how much it may change; and their skewness."""

from typing import NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints, run_starts
from phreg.regression.covariance.moments import root_of
from phreg.smoothing.cells import Cells

# The log variance is a tilt plus a random walk along the ranks, of one of these sizes.
_SIZES, _PRIOR = np.array([1e-3, 0.8, 2.5, 6]), np.array([0.5, 0.1, 0.2, 0.2])
_MOST_BLOCKS, _DF_PER_BLOCK = 24, 2
_STRETCHES = 6  # over which kurtosis and skewness are pooled
_MOST_STEPS = 60


class VarianceFunction(NamedTuple):
    """In each cell; with a factor of the posterior covariance of its logarithm."""

    variance: Floats
    uncertainty: Floats


def variance_function(
    cells: Cells, squares: Floats, df: Floats, kurtosis: float, on_edge: float
) -> VarianceFunction:
    """From each cell's mean square and its degrees of freedom, were the rows normal.

    `on_edge` is the share of the responses that lie on a floor or a ceiling.
    """
    rank, overall = cells.midrank / cells.count.sum(), np.average(squares, None, df + 1e-300)
    n_blocks = np.clip(df.sum() / _DF_PER_BLOCK, 1, _MOST_BLOCKS)
    starts = _stretches(cells, int(n_blocks))
    if len(starts) == 1 or not overall > 0:
        return VarianceFunction(
            np.full(len(df), overall), np.full((len(df), 1), np.sqrt(2 / max(df.sum(), 1)))
        )
    share = min(2 / (kurtosis - 1), 1)  # of a normal row's information on the variance
    place = np.add.reduceat(rank * cells.count, starts) / np.add.reduceat(cells.count, starts)
    total = share * np.add.reduceat(df * squares / overall, starts)
    # With long tails or rare events a quiet stretch may only have missed its large rows.
    borrowed = max(1 - share, on_edge)
    count = share * np.add.reduceat(df, starts) + 1e-9
    ratio = (total + borrowed + 1e-12 * count) / (count + borrowed)
    mean, covariance = _posterior(place, ratio, count)
    # Each block's posterior mean, in units of the whole's, which the degrees of freedom allow for.
    mean += (covariance.diagonal() - 2 / count.sum()).clip(0, 2) / 2
    position = np.interp(rank, place, np.arange(len(place)))
    between = np.maximum(1 - np.abs(position[:, None] - np.arange(len(place))), 0)
    return VarianceFunction(overall * np.exp(between @ mean), between @ root_of(covariance))


def _stretches(cells: Cells, number: int) -> Ints:
    """Their first cells. Counting from the middle makes them mirror when x is reversed."""
    place = (cells.midrank / cells.count.sum() - 0.5) * number * (1 - 1e-6)
    return run_starts(np.round(place) if number % 2 else np.sign(place) * np.ceil(np.abs(place)))


def _posterior(place: Floats, ratio: Floats, df: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of the log variances, by Laplace's approximation for each size."""
    steps, width = np.diff(np.eye(len(place)), axis=0), np.diff(place)
    prior = steps.T @ np.linalg.inv(np.diag(width) + np.outer(width, width)) @ steps
    prior = prior / _SIZES[:, None, None] ** 2
    level = np.log(np.average(ratio, None, df))
    mode = np.full((len(_SIZES), len(place)), level)
    for _ in range(_MOST_STEPS):
        fit, pull = df / 2 * ratio * np.exp(-mode), (prior @ mode[..., None])[..., 0]
        precision = prior + fit[..., None] * np.eye(len(place))
        step = np.linalg.solve(precision, (fit - df / 2 - pull)[..., None])[..., 0]
        if np.abs(step).max() < 0.02:
            break
        mode += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 1.5, 1)
    evidence = (
        np.log(_PRIOR) - (len(place) - 1) * np.log(_SIZES) - np.linalg.slogdet(precision)[1] / 2
    )
    evidence -= (fit + (df + pull) * mode / 2).sum(axis=1)
    weight = np.exp(evidence - evidence.max())
    weight, mode = weight / weight.sum(), mode + step
    apart = mode - weight @ mode
    within = np.tensordot(weight, np.linalg.inv(precision), 1)
    return weight @ mode, within + (apart.T * weight) @ apart


def kurtosis_of(cells: Cells, squares: Floats) -> float:
    """That within stretches of the rows, less the standard error that normal rows would give."""
    starts = cells.start[_stretches(cells, _STRETCHES)]
    squares = squares / (squares.max() or 1)
    second, fourth = (np.add.reduceat(own, starts) for own in (squares, squares * squares))
    count = np.diff(starts, append=len(squares))
    kurtosis = (count + 2) @ (fourth / (second + 1e-300)) / (second.sum() + 1e-300)
    return float(max(kurtosis - np.sqrt(24 / len(squares)), 3))


def skewness_of(cells: Cells, standardised: Floats) -> Floats:
    """That of the rows around each cell.

    What two standard errors of a normal sample could explain is dropped.
    """
    rank, squares = cells.midrank / len(standardised), standardised * standardised
    centres = np.linspace(0, 1, _STRETCHES + 1)
    near = np.abs(rank - centres[:, None]) < max(1.001 / _STRETCHES, 50 / len(standardised))
    count, second, third = (
        near @ own
        for own in (cells.count, cells.total(squares), cells.total(squares * standardised))
    )
    skewness = third * np.sqrt(count) / (second**1.5 + 1e-300)
    shown = skewness * np.maximum(1 - 4 * 6 / (count * skewness**2 + 1e-300), 0)
    return np.interp(rank, centres[count > 0], shown[count > 0])
