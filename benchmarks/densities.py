"""Test densities: Marron and Wand's normal mixtures, and the example of Henneuse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import multivariate_normal


@dataclass(frozen=True)
class Mixture:
    """A mixture of normals, each given as (weight, mean, covariance)."""

    name: str
    parts: list[tuple[float, Any, Any]]
    n_modes: int = 0

    def draw(self, rng: np.random.Generator, n: int) -> Any:
        weights = np.array([part[0] for part in self.parts])
        sizes = rng.multinomial(n, weights / weights.sum())
        return np.vstack(
            [
                rng.multivariate_normal(np.atleast_1d(mean), np.atleast_2d(covariance), size)
                for (_, mean, covariance), size in zip(self.parts, sizes, strict=True)
            ]
        )

    def pdf(self, points: Any, blur: Any = 0) -> Any:
        """The density, convolved with a normal of covariance `blur`."""
        total = sum(part[0] for part in self.parts)
        return sum(
            w / total * multivariate_normal(m, c + blur).pdf(points) for w, m, c in self.parts
        )


def _line(name: str, n_modes: int, *parts: tuple[float, float, float]) -> Mixture:
    return Mixture(name, [(w, mean, sd**2) for w, mean, sd in parts], n_modes)


MARRON_WAND = {
    1: _line("Gaussian", 1, (1, 0, 1)),
    2: _line("Skewed", 1, (0.2, 0, 1), (0.2, 0.5, 2 / 3), (0.6, 13 / 12, 5 / 9)),
    3: _line("Strongly skewed", 1, *((1, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8))),
    4: _line("Kurtotic", 1, (2, 0, 1), (1, 0, 0.1)),
    5: _line("Outlier", 1, (0.1, 0, 1), (0.9, 0, 0.1)),
    6: _line("Bimodal", 2, (1, -1, 2 / 3), (1, 1, 2 / 3)),
    7: _line("Separated", 2, (1, -1.5, 0.5), (1, 1.5, 0.5)),
    8: _line("Asymmetric", 2, (3, 0, 1), (1, 1.5, 1 / 3)),
    9: _line("Trimodal", 3, (9, -1.2, 0.6), (9, 1.2, 0.6), (2, 0, 0.25)),
    10: _line("Claw", 5, (5, 0, 1), *((1, k / 2 - 1, 0.1) for k in range(5))),
}

HENNEUSE_MODES = np.array([[1 / 4, 1 / 3], [1 / 4, 2 / 3], [2 / 3, 1 / 2]])


def henneuse(rng: np.random.Generator, n: int) -> Any:
    """Section 6 of arXiv 2407.15449, by rejection: two diamonds, and two that meet at a mode."""
    x, y, u = rng.random((3, 8 * n + 1000))
    height = np.zeros_like(x)
    for (cx, cy), centre, radius, factor in [
        (HENNEUSE_MODES[0], 1 / 3, 1 / 8, 0.5),
        (HENNEUSE_MODES[1], 2 / 3, 1 / 8, 0.5),
        (HENNEUSE_MODES[2], 3 / 4, 1 / 4, 1),
        (HENNEUSE_MODES[2], 1 / 4, 1 / 4, 1),
    ]:
        inside = np.abs(x - cx) + np.abs(y - centre) <= radius
        height[inside] = factor * (1 / 8 - (x - cx) ** 2 - (y - cy) ** 2)[inside]
    return np.column_stack((x, y))[u / 8 < height][:n]
