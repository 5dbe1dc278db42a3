"""The classical bandwidth selectors, each as a bandwidth matrix."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import gaussian_kde

from phreg._arrays import Floats
from phreg.smoothing.plug_in import improved_sheather_jones, plug_in_matrix, sheather_jones
from phreg.smoothing.spectrum import Spectrum, normal_roughness
from phreg.smoothing.ties import in_canonical_order

_MOST_LIKELIHOOD_ROWS = 1500


def classical_matrices(sample: Floats) -> dict[str, Floats]:
    """Apply each selector as it is usually defined, with no care taken over ties."""
    n, d = sample.shape
    sd = sample.std(axis=0, ddof=1)
    standard = (sample - np.median(sample, axis=0)) / sd

    def by_column(selector: Callable[[Floats], float]) -> Floats:
        slower_rate = n ** (1 / 5 - 1 / (d + 4))
        return np.diag([(selector(column) * slower_rate) ** 2 for column in standard.T])

    least_squares, biased = _cross_validated(standard)
    matrices = {
        "Scott": gaussian_kde(standard.T, "scott").covariance,
        "Silverman": gaussian_kde(standard.T, "silverman").covariance,
        "Sheather-Jones": by_column(sheather_jones),
        "improved Sheather-Jones": by_column(improved_sheather_jones),
        "diagonal plug-in": plug_in_matrix(standard, diagonal=True),
        "least-squares CV": np.eye(d) * least_squares**2,
        "biased CV": np.eye(d) * biased**2,
        "likelihood CV": np.eye(d) * _most_likely(standard) ** 2,
    }
    return {name: matrix * np.outer(sd, sd) for name, matrix in matrices.items()}


def _cross_validated(points: Floats) -> tuple[float, float]:
    """Least-squares and biased cross-validation, searched down from the oversmoothed bandwidth."""
    n, d = points.shape
    widest = 1.144 * n ** (-1 / (d + 4))
    spectrum = Spectrum.of(points, widest / 150, np.sqrt(2) * widest)

    def off_diagonal(order: int, width: float) -> float:
        return spectrum.roughness(order, width) - normal_roughness(order, d, width) / n

    def least_squares(h: float) -> float:
        return spectrum.roughness(0, np.sqrt(2) * h) - 2 * off_diagonal(0, h)

    def biased(h: float) -> float:
        return normal_roughness(0, d, np.sqrt(2) * h) / n + h**4 / 4 * off_diagonal(
            2, np.sqrt(2) * h
        )

    narrowest = float(np.clip(1.8 * spectrum.cell, widest / 10, widest / 1.01))
    return _argmin(least_squares, narrowest, widest), _argmin(biased, narrowest, widest)


def _most_likely(points: Floats) -> float:
    """Leave-one-out likelihood; a large sample is thinned and the result rescaled to its size."""
    n, d = points.shape
    rows = np.random.default_rng(0).permutation(n)[:_MOST_LIKELIHOOD_ROWS]
    kept = in_canonical_order(points)[rows]
    squared = cdist(kept, kept, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)

    def misfit(h: float) -> float:
        return float(d * np.log(h) - logsumexp(squared * (-0.5 / h**2), axis=1).mean())

    found = minimize_scalar(misfit, bounds=(0.003, 3), options={"xatol": 1e-3})
    return float(found.x * (len(kept) / n) ** (1 / (d + 4)))


def _argmin(score: Callable[[float], float], lower: float, upper: float) -> float:
    """Scan for the lowest valley, then descend into it."""
    grid = np.geomspace(lower, upper, 16)
    best = int(np.argmin([score(h) for h in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(minimize_scalar(score, bounds=bounds, options={"xatol": 1e-4 * upper}).x)
