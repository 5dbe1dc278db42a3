"""Whether a peak of smoothed counts stands out from its saddle by more than counting noise."""

from functools import cache
from pathlib import Path

import numpy as np

from phreg._arrays import Floats

THRESHOLDS = Path(__file__).with_name("thresholds.csv")
LINE_THRESHOLDS = THRESHOLDS.with_name("line_thresholds.csv")
_SCALE_PENALTY = 2.5


def root_difference(first: Floats, second: Floats) -> Floats:
    """That of two Poisson counts, which has unit variance (Anscombe, 1948)."""
    return np.sqrt(2) * (np.sqrt(first + 0.375) - np.sqrt(second + 0.375))


def standout(peak: Floats, saddle: Floats, n: float, deflation: float = 1.0) -> Floats:
    """Score bars whose ends are counts with `deflation` times Poisson's variance.

    A peak that holds a small share of the n rows is penalised, as a sample has room for many.
    """
    z = root_difference(peak, saddle) / np.sqrt(deflation)
    return z - _SCALE_PENALTY * np.sqrt(np.log(np.maximum(n / np.maximum(peak, 1e-9), 1)))


def threshold(n: float, alpha: float, path: Path = THRESHOLDS) -> float:
    """The score that a second mode of a uniform sample exceeds with probability at most alpha.

    ``benchmarks/calibrate.py`` simulates the table. Beyond its smallest alpha the tail is taken
    as exponential, which is on the safe side.
    """
    table = _table(path)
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
