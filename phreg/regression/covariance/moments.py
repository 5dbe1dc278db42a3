"""Any contrast's variance, degrees of freedom and skewness, from what a fit stores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from phreg._arrays import Floats, ReadOnlyArrays, each_entry

# One linear combination of the cell means in each row: dense, or sparse with one window in each.
Contrasts = Any

SMALLEST_PVALUE = 1e-16
_FEWEST_DF = 2  # with fewer, no estimate could be large enough to count
_ROWS_IN_A_BLOCK = 24
_TABLED_DF = 2000  # at a tail of 0.025, a line between so many errs by under a millionth
_DRAWS = 1000  # each counts with both signs, so a p-value of 0.05 has a standard error of 0.005


class Moments(NamedTuple):
    """Some estimates' standard errors, degrees of freedom and skewness."""

    se: Floats
    df: Floats
    skewness: Floats

    def scores(self, value: Floats) -> Floats:
        """Estimates as normal scores, lowered where their skewness would inflate them."""
        t = (value / (self.se + 1e-300)).clip(-1e50, 1e50)
        against = (-np.sign(t) * self.skewness).clip(0)
        stretch = np.minimum(1 + against * np.abs(t) / 3, 2)
        size = (np.abs(t) / stretch - against / 6).clip(0)
        return -np.sign(t) * ndtri(np.maximum(stdtr(self.df, -size), 1e-300))

    def widened(self, loads: Floats) -> Moments:
        """With further normal errors, one a column."""
        se = np.sqrt(self.se**2 + np.square(loads).sum(axis=1))
        return Moments(se, self.df, self.skewness * (self.se / (se + 1e-300)) ** 3)

    def pvalue(self, value: Floats) -> Floats:
        """The two-sided p-value of zero."""
        return np.maximum(2 * ndtr(-np.abs(self.scores(value))), SMALLEST_PVALUE)

    def margins(self, tail: Floats | float) -> tuple[Floats, Floats]:
        """The distances to the two limits, which invert `scores` at the chance `tail`.

        On the side of a long tail, the Cornish-Fisher expansion stretches a studentised mean's
        quantile. As in any such series, the correction counts for no more than what it corrects.
        """
        plain, found = t_quantile(self.df, tail), []
        for towards in ((-self.skewness).clip(0), self.skewness.clip(0)):
            size = plain + towards / 6
            found.append(size / np.maximum(1 - towards * size / 3, 0.5) * self.se)
        return found[0], found[1]


class Noise(NamedTuple):
    """What the rows' noise gives the cell means. A covariance is a vector if they are independent.

    Attributes
    ----------
    model, sandwich
        The covariance averaged over models of the noise, and that of the rows' own residuals.
    df
        Those of each cell's sandwich.
    uncertainty
        A factor of the posterior covariance of the logarithms of the cells' variances.
    third
        Each cell's third cumulant.
    """

    model: Floats
    sandwich: Floats
    df: Floats
    uncertainty: Floats
    third: Floats


@dataclass(frozen=True, eq=False)
class Covariance(ReadOnlyArrays):
    """The `noise` of the cell means, and what estimating the effects adds. It needs no rows.

    Attributes
    ----------
    shared
        A factor of the covariance that estimation adds, one row a cell.
    effect_root
        The same factor's first columns for the covariates' coefficients, one row each.
    effect_centre
        The means of those coefficients' columns.
    level_variances
        For each absorbed factor, that of each level's effect.
    n_tables
        With imputations, so many of the factor's first columns give the covariance between them.
    """

    noise: Noise
    shared: Floats
    round_off: float
    seed: int
    effect_root: Floats = field(default_factory=lambda: np.empty((0, 0)))
    effect_centre: Floats = field(default_factory=lambda: np.empty(0))
    level_variances: tuple[Floats, ...] = ()
    n_tables: int = 0

    def moments(self, contrasts: Contrasts, added: Floats | None = None) -> Moments:
        """The one source of every test and interval. `added` replaces the variance of the effects.

        The variance is the model's, raised to the sandwich's less half a standard error of that.
        """
        noise, squared = self.noise, each_entry(contrasts, np.square)
        own = diagonal(noise.model)
        unit = own.max() or 1
        shares, model = own / unit + 1e-100, quadratic_forms(contrasts, noise.model)
        total = squared @ shares + 1e-150
        sandwich_error = (
            np.sqrt(each_entry(squared, np.square) @ (2 * shares**2 / noise.df)) / total
        )
        sandwich = quadratic_forms(contrasts, noise.sandwich)
        variance = np.maximum(model, sandwich - model * np.minimum(sandwich_error / 2, 1))
        # A variance whose logarithm has the variance 2 / ν has about ν degrees of freedom.
        doubt = np.square(squared @ (shares[:, None] * noise.uncertainty) / total[:, None]).sum(
            axis=1
        )
        # Skew biases a test only as far as the contrast's own rows set its variance.
        own_share = np.minimum(doubt / (sandwich_error**2 + 1e-300), 1)
        loads = contrasts @ (self.shared if added is None else self.shared[:, :0])
        added = np.square(loads).sum(axis=1) if added is None else added
        variance += added + (each_entry(contrasts, np.abs) @ np.full(len(own), self.round_off)) ** 2
        third = each_entry(contrasts, lambda own: own * own * own) @ (noise.third / unit**1.5)
        skewness = own_share * third / (((model + added) / unit) ** 1.5 + 1e-300)
        df = np.clip(2 / (doubt + 1e-12), _FEWEST_DF, None)
        return self.with_imputations(Moments(np.sqrt(variance), df, skewness), loads)

    def with_imputations(self, moments: Moments, loads: Floats) -> Moments:
        """Lower the df of estimates whose variance includes these `loads` on `shared`."""
        if not (self.n_tables and loads.size):
            return moments
        df = pooled_df(moments.df, self.missing_information(moments, loads), self.n_tables)
        return moments._replace(df=np.maximum(df, _FEWEST_DF))

    def missing_information(self, moments: Moments, loads: Floats) -> Floats:
        """The share of their variance that lies between the imputed tables."""
        return np.square(loads[:, : self.n_tables]).sum(axis=1) / (moments.se**2 + 1e-300)

    @cached_property
    def total(self) -> Floats:
        """The modelled covariance in all, as a vector of variances if the cells are independent."""
        return plus(self.own, self.shared @ self.shared.T) if self.shared.size else self.own

    @cached_property
    def own(self) -> Floats:
        """The same, were the effects known."""
        model = self.noise.model
        floor = 1e-6 * (diagonal(model) + np.square(self.shared).sum(axis=1)) + self.round_off**2
        return plus(model, floor)

    def simultaneous_tail(self, contrasts: Floats, alpha: float) -> float:
        """The chance that each limit may miss, for all to hold but for a chance alpha."""
        tail = alpha / 2 / len(contrasts)
        if alpha * _DRAWS >= 10:  # with fewer beyond it, a quantile is too rough
            maxima = np.abs(self.draws(contrasts)).max(axis=0)
            tail = max(tail, ndtr(-float(np.quantile(maxima, 1 - alpha, method="higher"))))
        return float(min(tail, alpha / 2))

    def draws(self, contrasts: Floats) -> Floats:
        """Each contrast of Gaussian noise with the `total` covariance, over its deviation."""
        own, left, right = self._root
        loads = contrasts * own if own.ndim == 1 else contrasts @ own
        if left.size:
            loads += (loads @ left) @ right
        loads /= np.sqrt(np.einsum("ij,ij->i", loads, loads))[:, None] + 1e-300
        loads, size = loads.astype(np.float32), loads.shape[1]
        loads *= np.abs(loads) >= 1e-9  # subnormal floats would slow the product down
        return loads @ _normals(self.seed, 1 << size.bit_length())[:size]

    @cached_property
    def _root(self) -> tuple[Floats, Floats, Floats]:
        """A, B and C such that A(I + BC) is a factor of `total`. A may be a diagonal.

        The root is symmetric, so the draws do not depend on which factor `shared` is.
        """
        sd = np.sqrt(diagonal(self.own))[:, None]
        if self.own.ndim == 2:
            none = self.shared[:, :0]
            return sd * np.linalg.cholesky(self.total / (sd * sd.T)), none, none.T
        shared = self.shared / sd
        strength, directions = np.linalg.eigh(shared.T @ shared)
        left = shared @ directions
        return sd[:, 0], left, (left / (1 + np.sqrt(1 + strength.clip(0)))).T


def t_quantile(df: Floats, tail: Floats | float) -> Floats:
    """The t that is passed with the chance `tail`. Very many are read off a table in 1 / df."""
    if np.ndim(tail) or np.size(df) <= 2 * _TABLED_DF:
        return -stdtrit(df, tail)
    ends = np.nanmin(1 / df, initial=1), np.nanmax(1 / df, initial=0)
    marks = np.linspace(min(ends), max(ends), _TABLED_DF).clip(1e-300)
    return np.interp(1 / df, marks, -stdtrit(1 / marks, tail))


@lru_cache(maxsize=4)
def _normals(seed: int, n_rows: int) -> Floats:
    """Fits of about one size share their draws."""
    values = np.random.default_rng(seed).standard_normal((n_rows, _DRAWS), np.float32)
    values.flags.writeable = False
    return values


def between_tables(estimates: Floats) -> Floats:
    """A factor of the covariance that imputation adds, from estimates with one row a table."""
    m = len(estimates)
    return (estimates - estimates.mean(axis=0)).T * np.sqrt((1 + 1 / m) / (m - 1))


def pooled_df(df: Floats, missing: Floats, n_tables: int) -> Floats:
    """Barnard and Rubin's (1999), from those of complete data and the share of variance between."""
    df = np.minimum(df, 1e12)
    observed = df * (df + 1) / (df + 3) * np.maximum(1 - missing, 1e-12)
    return 1 / (missing**2 / (n_tables - 1) + 1 / observed)


def quadratic_forms(contrasts: Contrasts, covariance: Floats) -> Floats:
    """The variance of each contrast under a covariance matrix, or a vector of variances."""
    if covariance.ndim == 1:
        return np.asarray(each_entry(contrasts, np.square) @ covariance)
    if not isinstance(contrasts, np.ndarray):
        return np.concatenate(
            [quadratic_forms(own, covariance[part, part]) for own, part in _blocks(contrasts)]
        )
    return np.maximum(np.vecdot(contrasts, contrasts @ covariance), 0)


def _blocks(contrasts: Contrasts) -> Iterator[tuple[Floats, slice]]:
    """Runs of rows as dense blocks, each with the few columns that its windows span."""
    table, ends = contrasts.toarray(), contrasts.indptr
    first, last = contrasts.indices[ends[:-1]], contrasts.indices[ends[1:] - 1]
    is_start = np.diff(first, prepend=table.shape[1]) < 0
    is_start[::_ROWS_IN_A_BLOCK] = True
    for rows in starmap(slice, pairwise([*np.flatnonzero(is_start), len(table)])):
        part = slice(first[rows.start], last[rows].max() + 1)
        yield table[rows, part], part


def diagonal(covariance: Floats) -> Floats:
    """The variances of a covariance matrix, or a vector of them as it is."""
    return covariance if covariance.ndim == 1 else covariance.diagonal()


def as_matrix(covariance: Floats) -> Floats:
    """The reverse."""
    return np.diag(covariance) if covariance.ndim == 1 else covariance


def plus(first: Floats, second: Floats) -> Floats:
    """The sum of two covariances."""
    if first.ndim == second.ndim:
        return first + second
    variances, matrix = (first, second.copy()) if first.ndim == 1 else (second, first.copy())
    np.fill_diagonal(matrix, matrix.diagonal() + variances)
    return matrix


def root_of(covariance: Floats) -> Floats:
    """A factor of a covariance, whatever the units of its columns. A negative part is dropped."""
    se = np.sqrt(np.abs(covariance.diagonal())) + 1e-150
    strength, directions = np.linalg.eigh(covariance / np.outer(se, se))
    return se[:, None] * directions * np.sqrt(np.maximum(strength, 0))


class Whitening:
    """The map that gives noise of some covariance independent entries of unit variance."""

    def __init__(self, covariance: Floats) -> None:
        self._sd, self._root = np.sqrt(diagonal(covariance))[:, None], None
        if covariance.ndim == 2:
            self._root = np.linalg.cholesky(covariance / (self._sd * self._sd.T))

    def __call__(self, columns: Floats) -> Floats:
        return self._solved(columns / self._sd, "N")

    def after(self, rows: Floats) -> Floats:
        """Turn weights on whitened values into those on the values themselves."""
        return (self._solved(rows.T, "T") / self._sd).T

    def _solved(self, columns: Floats, trans: str) -> Floats:
        if self._root is None:
            return columns
        return solve_triangular(self._root, columns, trans, lower=True, check_finite=False)
