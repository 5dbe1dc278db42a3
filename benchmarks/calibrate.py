"""Simulate the thresholds of the mode tests on the uniform, and write them into the package.

"line" is the test of one column. "ladder" is that of several: on a line every point is nearly a
mode, and no path leads around a dip. A thin ridge in more dimensions behaves like it.
"""

import sys
from functools import partial

import numpy as np
from harness import repeat

from phreg.modes.ladder import ladder
from phreg.modes.multiscale import standardised
from phreg.modes.profile import Profile
from phreg.modes.zigzag import Windows
from phreg.smoothing.counting_noise import LINE_THRESHOLDS, THRESHOLDS
from phreg.smoothing.tally import Tally

ALPHAS = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005])
RUNS = {8: 8000, 15: 8000, 30: 8000, 100: 8000, 300: 8000, 1000: 6000, 10**4: 4000, 10**5: 1000}


def ladder_score(tally: Tally) -> float:
    """The highest score of any bar but the longest."""
    return max(scale.scores[1:].max(initial=-9) for scale in ladder(*standardised(tally)[2:]))


def line_score(tally: Tally) -> float:
    """The highest threshold at which two modes show, by bisection."""
    windows = Windows.of(Profile.of(tally).thinned(), tally.size, 1, False)
    lower, upper, anywhere = -1.0, 11.0, np.ones(len(windows.first), bool)
    for _ in range(7):
        middle = (lower + upper) / 2
        shown = len(windows.zigzag(*windows.bounds(middle), anywhere, most=3)) == 3
        lower, upper = (middle, upper) if shown else (lower, middle)
    return (lower + upper) / 2


def ten_scores(score, n: int, rng: np.random.Generator) -> list[float]:
    return [score(Tally.of_rows(rng.random((n, 1)))) for _ in range(10)]


if __name__ == "__main__":
    tests = {"line": (line_score, LINE_THRESHOLDS, 2), "ladder": (ladder_score, THRESHOLDS, 1)}
    for score, path, fewer in map(tests.get, sys.argv[1:] or tests):
        lines = [",".join(["n", *map(str, ALPHAS)])]
        for n, runs in RUNS.items():
            scores = repeat(f"n = {n}", partial(ten_scores, score, n), runs / 10 / fewer)
            lines.append(",".join([str(n), *(f"{q:.3f}" for q in np.quantile(scores, 1 - ALPHAS))]))
        path.write_text("\n".join(lines) + "\n")
