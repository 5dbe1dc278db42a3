"""The experiments of Tanweer and Khasawneh: Table 1, their test densities, digits and ablation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import ot
from harness import main, repeat
from scipy.ndimage import zoom
from scipy.stats import wasserstein_distance
from sklearn.datasets import load_digits

from phreg import TopologicalKDE
from phreg.smoothing.classical import classical_matrices
from phreg.smoothing.kde import Centres, log_density

Row = dict[str, Any]
SIZES = {1: 5000, 2: 2000, 3: 1000, 4: 1000}
CELLS = {1: 4000, 2: 480, 3: 160, 4: 48}
RUNS = {1: 6, 2: 4, 3: 2, 4: 2}


@dataclass(frozen=True)
class Density:
    """An unnormalised density, held in the box [-reach, reach]^d."""

    name: str
    d: int
    reach: float
    height: Callable[..., Any]

    def table(self) -> tuple[Any, Any]:
        """The centres of fine cells along one axis, and the mass of every cell."""
        axis = self.reach * ((2 * np.arange(CELLS[self.d]) + 1) / CELLS[self.d] - 1)
        mass = self.height(*np.meshgrid(*[axis] * self.d, indexing="ij", sparse=True))
        return axis, mass / mass.sum()


def square(*coordinates: Any) -> Any:
    return sum(c**2 for c in coordinates)


def normal(x: Any, mean: float, sd: float) -> Any:
    return np.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))


def blob(x: Any, y: Any, cx: float, cy: float) -> Any:
    return np.exp(-square(x - cx, y - cy))


def digit_image(digit: int) -> Any:
    """The mean of scikit-learn's 8 × 8 images of a digit, enlarged."""
    digits = load_digits()
    return zoom(
        np.pad(digits.images[digits.target == digit].mean(axis=0), 1), CELLS[2] / 10, order=1
    )


BIMODAL = Density("1D bimodal", 1, 3, lambda x: normal(x, -1, 0.2) + normal(x, 1, 0.2))
COMPLEX = Density(
    "1D complex",
    1,
    20,
    lambda x: normal(x, -4, 0.4) + normal(x, 0, 1) + 0.02 / np.pi / (0.01 + (x - 6) ** 2),
)
CLUSTERS = Density(
    "2D clusters", 2, 7, lambda x, y: blob(x, y, 0, 0) + blob(x, y, 2, 2) + blob(x, y, 3, -1)
)
ANNULUS = Density("2D annulus", 2, 4, lambda x, y: np.exp(-((square(x, y) - 4) ** 2)))
DENSITIES = [
    BIMODAL,
    COMPLEX,
    CLUSTERS,
    Density(
        "2D elliptical",
        2,
        8,
        lambda x, y: (
            blob((x + 1) / 0.2**0.5, (y + 1) / 5**0.5, 0, 0)
            + blob((x - 1) / 5**0.5, (y - 1) / 0.1, 0, 0)
        ),
    ),
    Density("2D Weibull", 2, 14, lambda x, y: np.sqrt(square(x, y)) * np.exp(-square(x, y) / 16)),
    Density("3D Gaussian", 3, 1.5, lambda *c: np.exp(-10 * square(*(k**2 for k in c)))),
    Density(
        "3D heavy tail", 3, 5, lambda *c: 0.7 / (1 + square(*c)) + 0.3 * np.exp(-500 * square(*c))
    ),
    Density(
        "3D manifold", 3, 4, lambda x, y, z: np.exp(-square(y - np.sin(5 * x), z - np.cos(3 * x)))
    ),
    Density("4D Gaussian", 4, 2, lambda *c: np.exp(-square(*(k**2 for k in c)))),
    Density(
        "4D heavy mixture",
        4,
        4,
        lambda *c: (
            sum(w * np.exp(-10 * square(*(k - m for k in c))) for w, m in ((0.6, 2), (0.4, -2)))
            + 0.3 / (1 + square(*c))
        ),
    ),
    Density(
        "4D heavy tail", 4, 4, lambda *c: 0.3 * np.exp(-800 * square(*c)) + 0.7 / (1 + square(*c))
    ),
    *(Density(f"Digit {k}", 2, 10, lambda x, y, k=k: digit_image(k)) for k in (1, 3, 8)),
]


def divergences(
    density: Density, choose: Callable[[Any], list[Any]], rng: np.random.Generator
) -> Any:
    """True KL divergence (by 2,000 fresh draws) and earth mover's distance of each bandwidth."""
    axis, mass = density.table()
    n, d, cell = SIZES[density.d], density.d, axis[1] - axis[0]
    drawn = rng.choice(mass.size, n + 2000, p=mass.ravel())
    points = axis[np.column_stack(np.unravel_index(drawn, mass.shape))] + cell * (
        rng.random((n + 2000, d)) - 0.5
    )
    sample, fresh, true_log = points[:n], points[n:], np.log(mass.ravel()[drawn[n:]] / cell**d)
    return [
        [
            np.mean(true_log - log_density(fresh, Centres.plain(sample), matrix)),
            earth_mover(axis, mass, sample, matrix),
        ]
        for matrix in choose(sample)
    ]


def earth_mover(axis: Any, mass: Any, sample: Any, matrix: Any) -> float:
    if mass.ndim == 1:
        return wasserstein_distance(
            axis, axis, mass, np.exp(log_density(axis[:, None], Centres.plain(sample), matrix))
        )
    if mass.ndim > 2:
        return np.nan
    side = 30
    fine = axis.reshape(side, -1)
    noise = np.random.default_rng(0).multivariate_normal([0, 0], matrix, (100, len(sample)))
    edges = np.linspace(-1, 1, side + 1) * (axis[-1] + (axis[1] - axis[0]) / 2)
    estimate = np.histogram2d(*(sample + noise).reshape(-1, 2).T, [edges, edges])[0].ravel()
    truth = mass.reshape(side, -1, side, fine.shape[1]).sum(axis=(1, 3)).ravel()
    centres = np.stack(np.meshgrid(*[fine.mean(axis=1)] * 2, indexing="ij"), axis=-1).reshape(-1, 2)
    return ot.emd2(
        truth, estimate / estimate.sum(), ot.dist(centres, centres, "euclidean"), numItermax=10**6
    )


def descent(sample: Any, **options: Any) -> Any:
    return TopologicalKDE(sample).fit("paper", progress=False, **options).bandwidth_matrix


def scores(
    density: Density, names: list[str], choose: Callable[[Any], list[Any]], scale: float
) -> Row:
    means = repeat(
        density.name, partial(divergences, density, choose), RUNS[density.d] * scale
    ).mean(axis=0)
    cells = [f"{kl:.3f}" + ("" if np.isnan(emd) else f" ({emd:.3f})") for kl, emd in means]
    return {"Density": density.name, **dict(zip(names, cells, strict=True))}


def test_densities(scale: float) -> list[Row]:
    rivals = ["Scott", "diagonal plug-in", "least-squares CV", "likelihood CV"]

    def choose(sample: Any) -> list[Any]:
        classical = classical_matrices(sample)
        return [
            TopologicalKDE(sample).fit().bandwidth_matrix,
            descent(sample),
            *map(classical.get, rivals),
        ]

    return [scores(density, ["Default", "Paper", *rivals], choose, scale) for density in DENSITIES]


def ablation(scale: float) -> list[Row]:
    variants = {
        "Full loss": {},
        "No persistence term": {"persistence_weight": 0},
        "No count term": {"count_weight": 0},
        "All dimensions": {"homology": "all"},
    }

    def choose(sample: Any) -> list[Any]:
        return [descent(sample, **options) for options in variants.values()]

    return [
        scores(density, list(variants), choose, scale)
        for density in (BIMODAL, COMPLEX, CLUSTERS, ANNULUS)
    ]


def table_trial(density: Density, rng: np.random.Generator) -> list[float]:
    """As in the paper: a Metropolis chain, and a discrete divergence times the cell width."""
    chain, here, height = np.empty(6000), 0.0, density.height(0.0) + 1e-9
    for k, (step, luck) in enumerate(zip(rng.normal(0, 3, 6000), rng.random(6000), strict=True)):
        proposed = density.height(here + step) + 1e-9
        if luck * height < proposed:
            here, height = here + step, proposed
        chain[k] = here
    sample = chain[1000:]
    grid = sample.min() + np.ptp(sample) * np.linspace(-0.2, 1.2, 200)
    estimate = TopologicalKDE(sample).fit("paper", progress=False).pdf(grid)
    p, q = (
        np.maximum(f, 1e-12) / np.maximum(f, 1e-12).sum() for f in (density.height(grid), estimate)
    )
    return [p @ np.log(p / q) * (grid[1] - grid[0]), wasserstein_distance(grid, grid, p, q)]


def table1(scale: float) -> list[Row]:
    rows = []
    for density, printed in ((BIMODAL, (0.0018, 0.0776)), (COMPLEX, (0.0149, 0.2714))):
        ours = repeat(density.name, partial(table_trial, density), 200 * scale).mean(axis=0)
        rows += [
            {
                "Density": density.name,
                "Measure": name,
                "Printed": theirs,
                "Ours": f"{own:.4f}",
                "Difference": f"{own / theirs - 1:+.0%}",
            }
            for name, theirs, own in zip(("KLD", "EMD"), printed, ours, strict=True)
        ]
    return rows


if __name__ == "__main__":
    main(__doc__, {f"kde_{part.__name__}": part for part in (table1, test_densities, ablation)})
