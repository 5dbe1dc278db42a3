"""Simulated regressions. Unless stated, x is uniform on [0, 1] and the noise is normal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Draw = Callable[[np.random.Generator, int], Any]


def bump(x: Any, centre: float, width: float) -> Any:
    return np.exp(-((x - centre) ** 2) / (2 * width**2))


@dataclass(frozen=True)
class Curve:
    """A true curve with a design and a noise; `goal` is the verdict that counts as a find."""

    name: str
    n: int
    truth: Callable[[Any], Any] = np.zeros_like
    sd: Any = 1.0
    noise: Draw = lambda rng, n: rng.standard_normal(n)
    design: Draw = lambda rng, n: rng.random(n)
    goal: str = ""

    @property
    def key(self) -> str:
        return f"{self.name}, n = {self.n}"

    def draw(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """Draw x and y, sorted by both: the order most likely to fool a method."""
        x = np.asarray(self.design(rng, self.n), dtype=float)
        y = self.truth(x) + (self.sd(x) if callable(self.sd) else self.sd) * self.noise(rng, self.n)
        order = np.lexsort((y, x))
        return x[order], y[order]


def lognormal(rng: np.random.Generator, n: int) -> Any:
    return rng.lognormal(size=n)


def doses(rng: np.random.Generator, n: int) -> Any:
    return np.repeat([0, 1, 3, 10, 30, 100], n // 6)


def evenly(rng: np.random.Generator, n: int) -> Any:
    return np.linspace(0, 1, n)


def bernoulli(p: float) -> Draw:
    return lambda rng, n: rng.random(n) < p


def levels(k: int) -> Draw:
    return lambda rng, n: 1 + rng.integers(k, size=n)


def growing_skew(rng: np.random.Generator, n: int) -> Any:
    log_sd = np.linspace(0.2, 1.5, n)
    return rng.lognormal(-(log_sd**2) / 2, log_sd)


NULLS = [
    *(Curve("Flat", n) for n in (20, 50, 200, 2000)),
    Curve("Flat, sd 0.1 + 2x²", 300, sd=lambda x: 0.1 + 2 * x**2),
    Curve("Flat, t₃ noise", 300, noise=lambda rng, n: rng.standard_t(3, n)),
    Curve("Flat, lognormal noise", 300, noise=lognormal),
    Curve("Bernoulli 0.2", 500, noise=bernoulli(0.2)),
    Curve("Poisson 1", 300, noise=lambda rng, n: rng.poisson(1, n)),
    Curve("Flat, six doses", 60, design=doses),
    Curve("Bernoulli 0.03", 1500, noise=bernoulli(0.03)),
    Curve("Ratings 1-4 on five x", 100, noise=levels(4), design=levels(5)),
    Curve("Flat, ten x", 100, design=levels(10)),
    Curve("5x, x lognormal, sd 0.1", 300, lambda x: 5 * x, 0.1, design=lognormal),
    Curve("4·max(x − 0.7, 0), sd 0.1", 300, lambda x: 4 * np.maximum(x - 0.7, 0), 0.1),
    Curve("Step of 1 at 0.5, sd 0.1", 300, lambda x: 1.0 * (x > 0.5), 0.1),
    Curve("Flat, evenly spaced x", 100, design=evenly),
    Curve("Flat, sd 1 then 5 above 0.85", 200, sd=lambda x: 1 + 4 * (x > 0.85)),
    Curve("Flat, x lognormal, sd x", 300, sd=lambda x: x, design=lognormal),
    Curve("Flat, six doses, sd 1 to 5", 60, sd=lambda x: 1 + x / 25, design=doses),
    Curve("Flat, 80% zeros", 300, noise=lambda rng, n: bernoulli(0.2)(rng, n) * lognormal(rng, n)),
    Curve("Flat, lognormal with log-sd 0.2 + 1.3x", 300, noise=growing_skew, design=evenly),
]

TWO_PEAKS = Curve(
    "g(0.25, 0.08) + g(0.75, 0.08), sd 0.3",
    300,
    lambda x: bump(x, 0.25, 0.08) + bump(x, 0.75, 0.08),
    0.3,
    goal="two peaks",
)
SIGNALS = [
    Curve("x, sd 1", 200, lambda x: x, goal="increasing"),
    Curve(
        "1 + x − 0.45 g(0.5, 0.1), sd 0.1",
        100,
        lambda x: 1 + x - 0.45 * bump(x, 0.5, 0.1),
        0.1,
        goal="non-monotone",
    ),
    Curve(
        "x − 0.2 g(0.5, 0.015), sd 0.1",
        1000,
        lambda x: x - 0.2 * bump(x, 0.5, 0.015),
        0.1,
        goal="non-monotone",
    ),
    Curve("4(x − 0.5)², sd 0.5", 200, lambda x: 4 * (x - 0.5) ** 2, 0.5, goal="non-monotone"),
    Curve("√x, sd 0.15", 200, np.sqrt, 0.15, goal="concave"),
    TWO_PEAKS,
]
# Signals that could pass for serial noise.
EVENLY_SPACED = [
    Curve(
        "Step of 1, sd 0.02, even x",
        100,
        lambda x: 1.0 * (x > 0.5),
        0.02,
        design=evenly,
        goal="increasing",
    ),
    Curve(
        "g(0.5, 0.006), sd 0.05, even x",
        500,
        lambda x: bump(x, 0.5, 0.006),
        0.05,
        design=evenly,
        goal="non-monotone",
    ),
    Curve(
        "sin 10πx, sd 0.2, even x",
        60,
        lambda x: np.sin(10 * np.pi * x),
        0.2,
        design=evenly,
        goal="non-monotone",
    ),
    replace(SIGNALS[1], name="The broad dip, even x", design=evenly),
    replace(SIGNALS[2], name="The narrow dip, even x", design=evenly),
]
