"""Whether a peak of smoothed counts stands out from its saddle by more than counting noise."""

from functools import cache
from pathlib import Path

import numpy as np

from phreg._arrays import Floats

THRESHOLDS = Path(__file__).with_name("thresholds.csv")
LINE_THRESHOLDS = THRESHOLDS.with_name("line_thresholds.csv")
_SCALE_PENALTY = 2.5
# The table is simulated and interpolated, so it is read at a little less than alpha.
_MARGIN = 0.8


def standout(peak: Floats, saddle: Floats, n: float, deflation: float = 1.0) -> Floats:
    """Score bars whose ends are counts with `deflation` times Poisson's variance.

    The square root gives unit variance. A peak that holds a small share of the n rows is
    penalised, because a sample has room for many of those.
    """
    z = np.sqrt(2 / deflation) * (np.sqrt(peak + 0.375) - np.sqrt(saddle + 0.375))
    return z - _SCALE_PENALTY * np.sqrt(np.log(np.maximum(n / np.maximum(peak, 1e-9), 1)))


def threshold(n: float, alpha: float, path: Path = THRESHOLDS, margin: float = _MARGIN) -> float:
    """The score that a second mode of a uniform sample exceeds with probability at most alpha.

    ``benchmarks/calibrate.py`` simulates the table. Beyond its smallest alpha the tail is taken
    as exponential, which is on the safe side.
    """
    table, alpha = _table(path), margin * alpha
    sizes, levels = np.log(table[1:, 0]), -np.log(table[0, 1:])
    scores = np.array([np.interp(np.log(n), sizes, column) for column in table[1:, 1:].T])
    beyond = (
        max(-np.log(alpha) - levels[-1], 0) * (scores[-1] - scores[-4]) / (levels[-1] - levels[-4])
    )
    return float(np.interp(-np.log(alpha), levels, scores) + beyond)


@cache
def _table(path: Path) -> Floats:
    """Alpha along the first row, and n down the first column."""
    return np.genfromtxt(path, delimiter=",")
