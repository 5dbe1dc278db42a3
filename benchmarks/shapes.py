"""Samples in 2 to 4 columns: clusters, and densities with one flat or bent top."""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import special_ortho_group

Rng = np.random.Generator


def mixture(centres: Any, shares: Any, rng: Rng, n: int, d: int) -> Any:
    chosen = np.array(centres)[rng.choice(len(centres), n, p=shares)]
    return np.pad(chosen, ((0, 0), (0, d - 2))) + rng.normal(size=(n, d))


def arc(turns: float, rng: Rng, n: int, d: int) -> Any:
    angle = 2 * np.pi * turns * rng.random(n)
    plane = np.c_[np.cos(angle), np.sin(angle)]
    return np.pad(plane, ((0, 0), (0, d - 2))) + rng.normal(0, 0.1, (n, d))


def moons(rng: Rng, n: int, d: int) -> Any:
    rows, second = arc(0.5, rng, n, d), rng.random(n) < 0.5
    rows[second, :2] = [1, 0.5] - rows[second, :2]
    return rows


def flat(width: float, height: float, holds: Any, rng: Rng, n: int, d: int) -> Any:
    """Uniform on a part of a rectangle, and on unit intervals in the other columns."""
    rows = rng.random((30 * n, d)) * [width, height, 1, 1][:d]
    return rows[holds(*rows.T[:2])][:n]


def banana(rng: Rng, n: int, d: int) -> Any:
    rows = rng.normal(size=(n, d))
    rows[:, 1] = rows[:, 0] ** 2 + 0.3 * rows[:, 1]
    return rows


def cone(rng: Rng, n: int, d: int) -> Any:
    height, across = rng.random(n) ** (1 / d), rng.normal(size=(n, d - 1))
    radius = height * rng.random(n) ** (1 / (d - 1))
    return np.c_[2 * height, across * (radius / np.linalg.norm(across, axis=1))[:, None]]


def hourglass(rng: Rng, n: int, d: int) -> Any:
    return cone(rng, n, d) * rng.choice([-1, 1], (n, 1))


def turned(draw: Any, rng: Rng, n: int, d: int) -> Any:
    return draw(rng, n, d) @ special_ortho_group.rvs(d, random_state=rng)


# Each with its rows and its number of modes.
CLUSTERS = {
    "Two normals 4 sd apart": (partial(mixture, [[0, 0], [4, 0]], None), 200, 2),
    "5 sd apart, a fifth in one": (partial(mixture, [[0, 0], [5, 0]], [0.8, 0.2]), 300, 2),
    "Three, 5 sd apart": (partial(mixture, [[0, 0], [5, 0], [2.5, 4.33]], None), 300, 3),
    "Two half moons": (moons, 400, 2),
}
ONE_MODE = {
    "Noisy arc": partial(arc, 0.5),
    "Noisy ring": partial(arc, 1),
    "Horseshoe": partial(flat, 4, 2, lambda x, y: (abs(x - 2) > 1.4) | (y < 0.4)),
    "L": partial(flat, 3, 3, lambda x, y: (x < 0.5) | (y < 0.5)),
    "Banana": banana,
    "Cone": cone,
    "Two cones, tip to tip": hourglass,
}
