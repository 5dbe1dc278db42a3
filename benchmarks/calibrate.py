"""Simulate the thresholds of the mode test, and write them into the package.

The uniform on a line is the hardest case: every point is nearly a mode, and no path leads
around a dip. A thin ridge in more dimensions behaves like it, so one table serves them all.
"""

from functools import partial

import numpy as np
from harness import repeat

from phreg.modes.multiscale import standardised_ladder
from phreg.smoothing.counting_noise import THRESHOLDS

ALPHAS = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005])
RUNS = {8: 8000, 15: 8000, 30: 8000, 100: 8000, 300: 8000, 1000: 6000, 10**4: 4000, 10**5: 1000}


def second_best_scores(n: int, rng: np.random.Generator) -> list[float]:
    """The highest score of any bar but the longest, in each of ten samples."""
    ladders = (standardised_ladder(rng.random((n, 1)))[2] for _ in range(10))
    return [max(scale.scores[1:].max(initial=-9) for scale in scales) for scales in ladders]


if __name__ == "__main__":
    lines = [",".join(["n", *map(str, ALPHAS)])]
    for n, runs in RUNS.items():
        scores = repeat(f"n = {n}", partial(second_best_scores, n), runs / 10)
        lines.append(",".join([str(n), *(f"{q:.3f}" for q in np.quantile(scores, 1 - ALPHAS))]))
    THRESHOLDS.write_text("\n".join(lines) + "\n")
