"""Plug-in bandwidths: those that minimise an estimate of the asymptotic squared error."""

from collections.abc import Callable

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.domain import Domain
from phreg.smoothing.robust import quantiles, robust_correlation, robust_spread
from phreg.smoothing.spectrum import Spectrum, normal_roughness


def normal_reference(n: int, d: int) -> float:
    """The best bandwidth for n standard normal points in d dimensions."""
    return float((4 / ((d + 2) * n)) ** (1 / (d + 4)))


def standardised_spectrum(column: Floats, domain: Domain | None = None) -> tuple[Spectrum, float]:
    """The spectrum of one column in units of its spread, and that spread."""
    lower, middle, upper = quantiles(column, 0.25, 0.5, 0.75)
    sd = column.std(ddof=1)
    spread = min(sd, (upper - lower) / 1.349) or sd
    points = (column[:, None] - middle) / spread
    if domain is None or domain.is_open:
        return Spectrum.of(points, 0.004, 2.0), float(spread)
    # An open end is closed where it no longer matters: beyond the data, or far out in a tail.
    data = np.clip([points.min() - 4, points.max() + 4], -40, 40)
    ends = (domain.limits[0] - middle) / spread
    circular = bool(domain.circular[0]) and np.ptp(ends) < 80
    lower, upper = ends if circular else np.clip(ends, *data)
    return Spectrum.between(points.clip(*ends), lower, upper, circular), float(spread)


def sheather_jones(column: Floats, domain: Domain | None = None) -> float:
    """The solve-the-equation bandwidth of Sheather and Jones (1991), within any domain."""
    spectrum, spread = standardised_spectrum(column, domain)
    n = len(column)
    ratio = spectrum.roughness(2, 1.24 * n ** (-1 / 7)) / spectrum.roughness(
        3, 1.23 * n ** (-1 / 9)
    )

    def implied(bandwidth: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * bandwidth ** (5 / 7)
        return _best_for(spectrum.roughness(2, pilot), n)

    return spread * _fixed_point(implied, normal_reference(n, 1), spectrum.cell)


def improved_sheather_jones(column: Floats) -> float:
    """The bandwidth of Botev, Grotowski and Kroese (2010), which assumes no normal reference."""
    spectrum, spread = standardised_spectrum(column)
    n = len(column)

    def implied(bandwidth: float) -> float:
        roughness = spectrum.roughness(7, np.sqrt(2) * bandwidth)
        for order in range(6, 1, -1):
            gain = 2 * (1 + 0.5 ** (order + 0.5)) / 3 * normal_roughness(order, 1, 1)
            variance = (gain / (n * roughness)) ** (2 / (3 + 2 * order))
            roughness = spectrum.roughness(order, min(np.sqrt(2 * variance), 4))
        return _best_for(roughness, n)

    return spread * _fixed_point(implied, normal_reference(n, 1) / 4, spectrum.cell)


def plug_in_matrix(sample: Floats, *, diagonal: bool = False) -> Floats:
    """The two-stage plug-in bandwidth matrix.

    For a diagonal matrix the pilot kernel is round in standardised columns, as is usual. For a
    full one the columns are sphered and scaled by their Sheather-Jones bandwidths, and a second
    pass gives the pilot the shape of the first result.
    """
    n, d = sample.shape
    centred = sample - np.median(sample, axis=0)
    frame = np.diag(centred.std(axis=0, ddof=1))
    reference = robust_correlation(sample) if diagonal else np.eye(d)
    if not diagonal:
        spreads = np.diag([robust_spread(column) for column in centred.T])
        frame = spreads @ _power(robust_correlation(sample), 0.5)
        sphered = centred @ np.linalg.inv(frame).T
        frame = frame * [sheather_jones(column) for column in sphered.T] / normal_reference(n, 1)
    for _ in range(1 if diagonal else 2):
        matrix = _least_error(_curvature(centred @ np.linalg.inv(frame).T, reference), n, diagonal)
        frame = frame @ _power(matrix, 0.5) / normal_reference(n, d)
    return frame @ frame.T * normal_reference(n, d) ** 2


def _curvature(points: Floats, reference: Floats) -> Floats:
    """Estimate the curvature by pilots that cancel their own bias, starting from a normal."""
    n, d = points.shape

    def pilot(order: int, next_roughness: float) -> float:
        return (2 * normal_roughness(order, d, 1) / (n * next_roughness)) ** (
            1 / (d + 2 * order + 2)
        )

    # The normal's roughness of order 4 is a fourth moment of |ω|², here from its cumulants.
    variances = 0.5 / np.linalg.eigvalsh(reference)
    k1, k2, k3, k4 = (c * np.sum(variances**k) for k, c in enumerate((1, 2, 8, 48), start=1))
    moment = k4 + 4 * k3 * k1 + 3 * k2**2 + 6 * k2 * k1**2 + k1**4
    first = pilot(3, moment * np.sqrt(np.prod(variances / (2 * np.pi))))
    spectrum = Spectrum.of(points, first / (4 if d < 3 else 3), first)
    return spectrum.curvature(max(pilot(2, spectrum.roughness(3, first)), 1.2 * spectrum.cell))


def _least_error(curvature: Floats, n: int, diagonal: bool) -> Floats:
    """Minimise (4π)^(-d/2) / (n √|H|) + vec(H)ᵀ Ψ vec(H) / 4 over H."""
    d = round(np.sqrt(len(curvature)))
    matrix = np.eye(d)
    for _ in range(40):
        # At the optimum H is proportional to the inverse of this pull; go halfway there.
        pull, root = (curvature @ matrix.ravel()).reshape(d, d), _power(matrix, 0.5)
        pull = np.diag(pull.diagonal()) if diagonal else pull
        matrix = root @ _power(root @ pull @ root, -0.5) @ root
        matrix /= np.linalg.det(matrix) ** (1 / d)
    bias = matrix.ravel() @ curvature @ matrix.ravel()
    return matrix * (d / ((4 * np.pi) ** (d / 2) * n * bias)) ** (2 / (d + 4))


def _best_for(roughness: float, n: int) -> float:
    return float((2 * np.sqrt(np.pi) * n * max(roughness, 1e-30)) ** -0.2)


def _fixed_point(implied: Callable[[float], float], bandwidth: float, least: float) -> float:
    for _ in range(200):
        bandwidth, before = float(np.clip(implied(bandwidth), least, 2)), bandwidth
        if abs(bandwidth - before) < 1e-5 * before:
            break
    return bandwidth


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1]) ** exponent) @ vectors.T
