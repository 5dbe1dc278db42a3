"""The Nadaraya-Watson estimate, its derivative, and the normalised derivative."""

from math import factorial

import numpy as np

from phreg._arrays import Floats, Ints

KERNELS = ("gaussian", "cauchy")
_ENTRIES_AT_ONCE = 1 << 16
_LOWEST_EXPONENT = -60.0


def kernel_shape(name: str, u: Floats) -> tuple[Floats, Floats]:
    """The logarithm of a kernel with K(0) = 1, and that logarithm's derivative."""
    if name == "gaussian":
        return -(u**2) / 2, -u
    return -np.log1p(u**2), -2 * u / (1 + u**2)


def nadaraya_watson(
    points: Floats,
    x: Floats,
    y: Floats,
    weight: Floats,
    bandwidth: float,
    kernel: str = "gaussian",
    truncate: bool = False,
) -> tuple[Floats, Floats]:
    """Evaluate the estimate and its derivative, a few points at a time.

    With `truncate` the kernel ends at one bandwidth; a point that it leaves without data
    gets NaN.
    """
    level, slope = np.empty((2, len(points)))
    step = max(_ENTRIES_AT_ONCE // len(x), 1)
    for first in range(0, len(points), step):
        part = slice(first, first + step)
        u = (points[part, None] - x) / bandwidth
        log_kernel, log_slope = kernel_shape(kernel, u)
        share = np.exp(log_kernel - log_kernel.max(axis=1, keepdims=True)) * weight
        if truncate:
            share *= np.abs(u) <= 1
        with np.errstate(invalid="ignore"):
            share /= share.sum(axis=1, keepdims=True)
        level[part] = share @ y
        slope[part] = (share * log_slope * (y - level[part, None])).sum(axis=1) / bandwidth
    return level, slope


def local_linear(
    points: Floats, x: Floats, weight: Floats, distances: Floats
) -> tuple[Floats, Floats]:
    """The matrices that take y to the Gaussian local-linear level and slope at `points`.

    `distances` run from each point to each x, in bandwidths. The slope equals the Nadaraya-Watson
    derivative of y over that of x. Where one x holds all the kernel's mass, its row is zero.
    """
    share, nearest = _gaussian_shares(weight, distances)
    # Measuring from the nearest x keeps tiny spreads exact.
    offset = x - x[nearest, None]
    centre = np.einsum("ij,ij->i", share, offset)
    offset -= centre[:, None]
    slope = share * offset
    spread = np.einsum("ij,ij->i", slope, offset)
    slope /= np.where(spread > 0, spread, np.inf)[:, None]
    share += slope * (points - x[nearest] - centre)[:, None]
    return share, slope


def local_polynomial(
    points: Floats, x: Floats, weight: Floats, distances: Floats, degree: int, order: int
) -> Floats:
    """The matrix that takes y to a derivative of the Gaussian local polynomial at `points`.

    It is built on polynomials orthogonal under the kernel, so it stays exact where the kernel
    reaches few x, and leaves out the degrees that those cannot carry.
    """
    root, offset = np.sqrt(_gaussian_shares(weight, distances)[0]), x - points[:, None]
    offset *= root > 0
    weighted = root * offset
    unit = np.sqrt(_inner(weighted, weighted)) + 1e-100
    offset /= unit
    # Each polynomial's values at x times the root, and its coefficients in the offset.
    basis = [(root, np.eye(degree + 1)[np.zeros(len(points), int)])]
    total = root * (order == 0)
    for _ in range(degree):
        values, coefficients = basis[-1][0] * offset, np.roll(basis[-1][1], 1, axis=1)
        whole = _inner(values, values)
        for lower, own in basis:
            overlap = _inner(values, lower)
            values -= overlap * lower
            coefficients -= overlap * own
        left = _inner(values, values)
        scale = 1 / np.where(left > 1e-9 * whole, np.sqrt(left), np.inf)
        values *= scale
        basis.append((values, coefficients * scale))
        total += values * basis[-1][1][:, [order]]
    total *= root
    return total * (factorial(order) / unit**order)


def _inner(first: Floats, second: Floats) -> Floats:
    """Row by row, as a column."""
    return np.vecdot(first, second)[:, None]


def _gaussian_shares(weight: Floats, distances: Floats) -> tuple[Floats, Ints]:
    """The kernel's weights, summing to one for each point, and the x nearest to each."""
    share = distances * distances
    nearest = share.argmin(axis=1)
    share -= share[np.arange(len(share)), nearest][:, None]
    share *= -0.5
    within_reach = share > _LOWEST_EXPONENT
    np.exp(np.maximum(share, _LOWEST_EXPONENT, out=share), out=share)
    share *= within_reach
    share *= weight
    share /= share.sum(axis=1, keepdims=True)
    return share, nearest


def fit_at_data(
    offsets: Floats, weight: Floats, positions: Floats, y: Floats, covariances: list[Floats]
) -> list[Floats]:
    """The local-linear fit at the data, and its covariance with y under each of some `covariances`.

    It has the precision of the data's signed `offsets`. Their `positions` are in bandwidths.
    """
    weight, positions = (own.astype(offsets.dtype) for own in (weight, positions * 0.5**0.5))
    kernel = positions - positions[:, None]
    np.negative(np.square(kernel, out=kernel).clip(0, 30, out=kernel), out=kernel)
    kernel = np.exp(kernel, out=kernel)
    kernel *= kernel > 1e-12
    moment = kernel * offsets
    first, second = moment @ weight, (moment * offsets) @ weight + 1e-20
    determinant = (kernel @ weight) * second - first**2
    on_kernel, on_moment = second / determinant, first / determinant
    found = [on_kernel * (kernel @ (weight * y)) - on_moment * (moment @ (weight * y))]
    for own in covariances:
        if own.ndim == 1:
            found.append(on_kernel * weight * own)
        else:
            found.append(
                on_kernel * ((kernel * own) @ weight) - on_moment * ((moment * own) @ weight)
            )
    return found
