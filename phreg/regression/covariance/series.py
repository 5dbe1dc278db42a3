"""The rows as a series, along x or in time, and the noise that its terms share."""

from math import isqrt

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.fft import dct
from scipy.special import fdtr, ndtr, ndtri

from phreg._arrays import Floats, run_starts
from phreg.regression.covariance.designs import Independent
from phreg.regression.covariance.features import without_features
from phreg.regression.covariance.serial import Serial
from phreg.regression.covariance.spectrum import Prior, Whittle, candidates, frequencies
from phreg.regression.working.rows import Prepared
from phreg.smoothing.cells import Cells, Rows, even_cuts
from phreg.smoothing.splines import spline_basis

FEWEST_TERMS = 8
# How far serial noise is doubted, as in `Prior`. Even x is often time; even log doses, or any
# other x, rarely are.
_ASKED_FOR, _SERIES, _SCATTER = -200.0, 0.0, 16.0
_MOST_TERMS, _BLOCKS = 2048, 768
_INFORMATION_PER_TERM = 8
_HIGHEST_POWER = 5  # follows a U, a plateau or a sigmoid (benchmarks/series.py)


def along_x(prepared: Prepared, base: Independent, is_time: bool, asked: bool) -> Independent:
    """Model the means at each x as signal plus noise."""
    rows, noise = prepared.rows, base.rows
    terms = _terms(rows, prepared.linked)
    n, df = len(terms), len(rows) - len(terms)
    if n < FEWEST_TERMS:
        return base
    # A series has about as many rows at each x. A rounded measurement has not, and makes no walk.
    sizes = np.diff(run_starts(rows.x), append=len(rows))
    is_measured = (
        not (is_time or asked)
        and len(sizes) < len(rows) / 2
        and np.median(sizes) < sizes.mean() / 2
    )
    is_series = is_time or (not (is_measured or prepared.is_transformed) and prepared.evenly_spaced)
    doubt = _ASKED_FOR if asked else _SERIES if is_series else _SCATTER
    variance = terms.total(rows.w**2 * noise.variance) / terms.weight**2 + prepared.round_off**2
    # The noise's spread along x, apart from the terms' sizes.
    spread = np.sqrt(variance * terms.weight / np.mean(variance * terms.weight))
    x = terms.x - terms.x.mean()
    slope = (x @ terms.y) / (x @ x)
    y = terms.y - slope * x
    if doubt == _SCATTER and _is_white(y, variance.mean() if df else np.inf):
        return base
    # Uneven steps in x would make a steep signal look rough, so it is moved to even ones.
    size = int(np.clip(n // 8, 2, 40))
    uneven, even = (spline_basis(own, size)(own) for own in (terms.x, np.arange(n) * 1.0))
    y -= (uneven - even) @ np.linalg.lstsq(uneven, y, rcond=1e-3)[0]
    # Scaling the steps, not the values, by the spread leaves a large signal smooth.
    step_spread = np.maximum((spread[1:] + spread[:-1]) / 2, 0.15)
    scaled, line = (np.r_[0, np.cumsum(steps / step_spread)] for steps in (np.diff(y), 1))
    fit, features = without_features(scaled, line)

    own = yardstick = float(np.mean(variance / spread**2))
    gate, known = 1.0, df
    if prepared.counting_variance is not None and df < n:
        by_chance = terms.total(prepared.counting_variance * rows.w**2) / terms.weight**2
        yardstick, known = float(np.mean(by_chance / spread**2)) + 1e-300, 10**9
    if known >= n and not (is_time or asked) and len(sizes) <= _MOST_TERMS:
        # Outside time, means that are no rougher than their rows imply share nothing.
        fast = _fast_waves(fit.residual, terms.x)
        gate = ndtr(2 * ndtri(fdtr(len(fast), known, np.mean(fast**2) / yardstick)) - 3)
    prior = Prior(own, own, df, doubt, gate, 0.5 if is_measured else 1)
    if not (chance := fit.chance(prior)):
        return base
    # A trend is no sign of dependence, but where that is sure it tells how slow the noise may be.
    trend = slope * np.ptp(x) / (n - 1) * line
    with_trend = Whittle.fit(scaled + trend, features, fit.spectra, fit.spectrum)
    kinds = with_trend.dependence(prior, chance**2), fit.dependence(prior, chance)
    slowest = max(kinds, key=lambda kind: kind.share)._replace(cov_type=kinds[1].cov_type)
    of_row = terms.expand(np.arange(n))
    return Serial(noise, base, of_row, np.ones(len(rows)), spread, "x", slowest, kinds[1])


def along_time(prepared: Prepared, time: Floats, base: Independent, asked: bool) -> Independent:
    """Model the standardised residuals from a spline in x, in the order of time, as noise."""
    rows, cells, order = prepared.rows, base.rows.cells, np.argsort(time, kind="stable")
    spline = spline_basis(cells.x, int(np.clip(len(cells) // 12, 3, 20)))
    columns, root = spline(cells.x), np.sqrt(cells.weight)
    spline.c = np.linalg.lstsq(columns * root[:, None], cells.y * root, rcond=1e-10)[0]
    level = cells.expand(cells.total(base.rows.variance * rows.w) / cells.count)
    sd = np.sqrt(level + 0.01 * level.mean()) + 1e-150
    timed = Rows(time[order], ((rows.y - spline(rows.x)) / sd)[order], rows.w[order])
    terms = _terms(timed, prepared.linked)
    n, df = len(terms), len(rows) - len(terms)
    if n < FEWEST_TERMS:
        return base
    of_row = np.empty(len(rows), int)
    of_row[order] = terms.expand(np.arange(n))
    columns = [np.bincount(of_row, cells.expand(b) * rows.w / sd) for b in columns.T]
    columns = _foremost(np.array(columns) / terms.weight, n // 3)

    # Starting from a random walk keeps a trending x from taking the slow noise for signal.
    spectrum = 1 / np.maximum(frequencies(n), 1 / n) ** 2
    for _ in range(3):
        fit = Whittle.fit(terms.y, columns, candidates(n, False), spectrum)
        spectrum = fit.spectrum
    own = float(np.mean(1 / terms.weight))
    within = timed.w @ (timed.y - terms.expand(terms.y)) ** 2 / df if df else 1
    prior = Prior(own * min(within, 1), within * own, df, _ASKED_FOR if asked else _SERIES)
    if not (chance := fit.chance(prior)):
        return base
    return Serial(base.rows, base, of_row, sd, np.ones(n), "time", fit.dependence(prior, chance))


def _foremost(columns: Floats, most: int) -> Floats:
    """Their leading directions, as a whole spline could leave a few times no noise to show."""
    if len(columns) <= most:
        return columns
    centred = columns - columns.mean(axis=1, keepdims=True)
    _, strength, directions = np.linalg.svd(centred, full_matrices=False)
    return (strength[:, None] * directions)[:most]


def _fast_waves(coefficients: Floats, x: Floats) -> Floats:
    """The faster half of the cosines, less a polynomial's share in them.

    They mirror the series at its ends, where any steep curve would otherwise look rough.
    """
    half = len(x) // 2
    powers = chebvander(2 * (x - x[0]) / np.ptp(x) - 1, min(half - 1, _HIGHEST_POWER))
    powers = dct(powers, axis=0, norm="ortho")
    return (coefficients - powers @ np.linalg.lstsq(powers, coefficients)[0])[half:]


def _is_white(values: Floats, variance: float) -> bool:
    """A quick screen: above its slowest waves, the spectrum is level and within `variance`.

    The score test allows two standard errors, where a scatter's prior odds ask for over three.
    """
    slowest = isqrt(len(values))
    power = dct(values, norm="ortho")[slowest:] ** 2
    tilt, level = np.cos(frequencies(len(values))[slowest:]), power.mean()
    tilt -= tilt.mean()
    within = level <= variance * (1 + np.sqrt(2 / len(power)))
    return bool(within and tilt @ power <= 2 * level * np.sqrt(2 * tilt @ tilt))


def _terms(rows: Rows, linked: bool) -> Cells:
    """One term for each distinct value, or for each block of them if they are very many.

    Values with under a third of the average count are joined, or their noise would drown the rest.
    Under a link, terms hold equal information, and enough for their means to be about normal.
    """
    distinct = int(np.count_nonzero(rows.x[1:] != rows.x[:-1])) + 1
    if not linked and distinct == len(rows) <= _MOST_TERMS:
        return rows.ties()
    most = 3 * distinct if distinct <= _MOST_TERMS else _BLOCKS
    if not linked:
        return Cells.cut(rows, even_cuts(rows.x, most))
    weight = max(rows.w.sum() / most, _INFORMATION_PER_TERM)
    return Cells.cut(rows, rows.ties().starts_of_runs(weight))
