"""Accuracy, modes and speed of TopologicalKDE beside classical selectors. Needs R's ks."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from densities import MARRON_WAND, Mixture
from harness import generator, main, percent, repeat, run_r, seconds
from scipy import stats
from scipy.spatial.distance import pdist
from scipy.stats import gmean
from statsmodels.nonparametric.kernel_density import KDEMultivariate

from phreg import TopologicalKDE
from phreg.kde.bumps import Bumps
from phreg.smoothing.kde import BinnedKDE, Centres
from phreg.smoothing.plug_in import sheather_jones
from phreg.topology import bottleneck, line_persistence

Row = dict[str, Any]


def correlated(d: int, rho: float, variance: float = 1) -> Any:
    return variance * (rho + (1 - rho) * np.eye(d))


MIXTURES = [
    Mixture("2D normal", [(1, [0, 0], np.diag([1, 25]))]),
    Mixture("2D normal, correlation 0.9", [(1, [0, 0], correlated(2, 0.9))]),
    Mixture("2D, two clusters on a diagonal", [(1, [0, 0], np.eye(2)), (1, [4, 4], np.eye(2))]),
    Mixture(
        "2D, crossing clusters",
        [(1, [-1, 0], correlated(2, 0.7)), (1, [1, 0], correlated(2, -0.7))],
    ),
    Mixture("2D, a spike on a slab", [(2, [0, 0], np.eye(2)), (1, [0.5, 0], 0.04 * np.eye(2))]),
    Mixture(
        "2D, three unequal clusters",
        [
            (3, [0, 0], correlated(2, 0.5)),
            (2, [4, 1], 0.3 * np.eye(2)),
            (1, [0, 4], np.diag([1, 0.1])),
        ],
    ),
    Mixture("3D normal, correlation 0.7", [(1, [0, 0, 0], correlated(3, 0.7))]),
    Mixture("3D, two clusters", [(1, [0, 0, 0], np.eye(3)), (1, [3, 3, 0], 0.5 * np.eye(3))]),
]


def squared_error(truth: Mixture, sample: Any, matrix: Any) -> float:
    """The integrated squared error: exact, except that a line's first term is binned."""
    n, d = sample.shape
    if d == 1:
        binned = BinnedKDE.of(Centres.plain(sample), matrix / 16, 4)
        own = (
            np.sum(binned.density(4, 0).astype(float) ** 2)
            * binned.lattice.cell[0]
            / binned.frame.volume
        )
    else:
        squared = pdist(sample, "mahalanobis", VI=np.linalg.inv(matrix)) ** 2
        own = (
            (n + 2 * np.exp(-squared / 4).sum()) / n**2 / np.sqrt(np.linalg.det(4 * np.pi * matrix))
        )
    total = sum(part[0] for part in truth.parts)
    true = sum(w / total * truth.pdf(mean, covariance) for w, mean, covariance in truth.parts)
    return float(own - 2 * truth.pdf(sample, matrix).mean() + true)


def line_trial(truth: Mixture, n: int, rng: np.random.Generator) -> list[list[float]]:
    sample = truth.draw(rng, n)
    curve = truth.pdf(np.linspace(-6, 6, 4001))
    true_bars = np.column_stack([curve[ends] for ends in line_persistence(curve)])
    outcomes, result = [], TopologicalKDE(sample).fit()
    for matrix in (
        result.bandwidth_matrix,
        np.array([[sheather_jones(sample[:, 0]) ** 2]]),
    ):
        bumps = Bumps.of(Centres.plain(sample), matrix)
        distance = bottleneck(np.column_stack((bumps.birth, bumps.death)), true_bars)
        counts = len(bumps.birth), bumps.significant.sum() if outcomes else result.n_modes
        outcomes.append(
            [squared_error(truth, sample, matrix), distance, *np.equal(counts, truth.n_modes)]
        )
    return outcomes


def line(scale: float) -> list[Row]:
    sizes = 200, 1000, 5000
    means = np.array(
        [
            [
                repeat(f"{t.name} {n}", partial(line_trial, t, n), 100 * scale).mean(axis=0)
                for n in sizes
            ]
            for t in MARRON_WAND.values()
        ]
    )

    def row(name: str, part: Any, ratios: str) -> Row:
        right = part.reshape(-1, 2, 4).mean(axis=0)
        return {
            "Marron-Wand density": name,
            "ISE ratio": ratios,
            "Bottleneck ratio": f"{gmean(part[..., 0, 1] / part[..., 1, 1], axis=None):.2f}",
            "Right number of bumps": " vs ".join(map(percent, right[:, 2])),
            "Right number of significant modes": " vs ".join(map(percent, right[:, 3])),
        }

    ratios = means[..., 0, 0] / means[..., 1, 0]
    rows = [
        row(f"{k}. {truth.name}", part, " / ".join(f"{ratio:.2f}" for ratio in own))
        for (k, truth), part, own in zip(MARRON_WAND.items(), means, ratios, strict=True)
    ]
    return [*rows, row("All", means, f"{gmean(ratios, axis=None):.2f}, worst {ratios.max():.2f}")]


BOUNDED = {
    "Exponential": stats.expon(),
    "Half-normal": stats.halfnorm(),
    "Uniform": stats.uniform(),
    "Beta(1, 3)": stats.beta(1, 3),
}


def bounded_trial(truth: Any, n: int, rng: np.random.Generator) -> list[float]:
    """Ours finds the bounds itself. Reflection is told them."""
    sample, ends = truth.rvs(n, rng), truth.support()
    x, step = np.linspace(-0.5, truth.isf(1e-4) + 0.5, 500, retstep=True)
    bandwidth = sheather_jones(sample)
    images = np.concatenate([sample, *(2 * end - sample for end in ends if np.isfinite(end))])
    reflected = np.exp(-(((x[:, None] - images) / bandwidth) ** 2) / 2).sum(axis=1)
    reflected *= (truth.pdf(x) > 0) / (n * bandwidth * np.sqrt(2 * np.pi))
    estimates = TopologicalKDE(sample).fit().pdf(x), reflected
    return [step * np.sum((own - truth.pdf(x)) ** 2) for own in estimates]


def bounded(scale: float) -> list[Row]:
    rows = []
    for name, truth in BOUNDED.items():
        rows.append({"Density": name})
        for n in (100, 500, 2000):
            errors = repeat(f"{name} {n}", partial(bounded_trial, truth, n), 100 * scale)
            rows[-1][f"n = {n:,}"] = f"{np.divide(*errors.mean(axis=0)):.2f}"
    return rows


def space(scale: float) -> list[Row]:
    ratios = {}
    for truth in MIXTURES:
        samples = [truth.draw(generator(truth.name, run), 1000) for run in range(round(20 * scale))]
        with tempfile.TemporaryDirectory() as folder:
            numbered = [np.insert(sample, 0, k, axis=1) for k, sample in enumerate(samples)]
            np.savetxt(path := Path(folder, "samples.csv"), np.vstack(numbered), delimiter=",")
            d = samples[0].shape[1]
            theirs = np.array(run_r("hpi.R", path).split(), float).reshape(-1, d, d)
        ours = [TopologicalKDE(sample).fit().bandwidth_matrix for sample in samples]
        errors = [
            np.mean(list(map(partial(squared_error, truth), samples, own)))
            for own in (ours, theirs)
        ]
        ratios[truth.name] = errors[0] / errors[1]
    ratios["Geometric mean"] = gmean(list(ratios.values()))
    return [{"Mixture": name, "ISE over ks::Hpi": f"{ratio:.2f}"} for name, ratio in ratios.items()]


def cost(scale: float) -> list[Row]:
    rows = []
    for truth, n in ((MIXTURES[2], 2000), (MIXTURES[-1], 1000)):
        sample = truth.draw(generator("cost", 0), n)
        ours, start = seconds(TopologicalKDE(sample).fit, 5), time.perf_counter()
        KDEMultivariate(sample, "c" * sample.shape[1], bw="cv_ml")
        theirs = time.perf_counter() - start
        rows.append(
            {
                "Sample": f"{truth.name}, n = {n}",
                "Time": f"{ours:.3f} s",
                "statsmodels cv_ml": f"{theirs:.1f} s",
                "Ratio": f"{theirs / ours:.0f}",
            }
        )
    return rows


if __name__ == "__main__":
    main(__doc__, {f"kde_{part.__name__}": part for part in (line, bounded, space, cost)})
