"""Weighted least squares on a broken line in x, factors and columns, with no dense dummies."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import block_diag, csr_array, diags_array, hstack, issparse

from phreg._arrays import Floats, Ints, chunks, each_entry, indicators
from phreg.regression.families.levels import Levels, dense
from phreg.regression.working.solver import solver_of

# Under a link, normal priors on η keep a stretch or a level without events finite. That on the
# line's steps is too wide to shrink a trend; those on its bends and on groups' own steps are not.
_BEND_SD, _STEP_SD, _OWN_STEP_SD, EFFECT_SD = 2.5, 25.0, 1.5, 10.0
_OWN_KNOTS = 5  # a group's own curve need only be near enough to linearise the link around
_RIDGE = 1e-11  # settles the constant that several factors hold


def line_basis(x: Floats, knots: Floats) -> csr_array:
    """Each point's share in the knots on either side of it."""
    left = np.clip(knots.searchsorted(x, "right") - 1, 0, len(knots) - 2)
    return _line_matrix(left, (x - knots[left]) / np.diff(knots)[left], len(knots))


def _line_matrix(left: Ints, right: Floats, n_knots: int) -> csr_array:
    n = len(left)
    shares, columns = np.empty(2 * n), np.empty(2 * n, np.int32)
    shares[::2], shares[1::2], columns[::2], columns[1::2] = 1 - right, right, left, left + 1
    return csr_array((shares, columns, np.arange(0, 2 * n + 1, 2, dtype=np.int32)), (n, n_knots))


@dataclass(frozen=True, eq=False)
class Nuisance:
    """The line, and `others`: any groups' own lines, and then the dummies of `factors`."""

    x: Floats
    knots: Floats
    factors: list[Ints]
    groups: Ints | None
    penalised: bool

    @cached_property
    def spans(self) -> tuple[Ints, Floats]:
        """The number of the sorted rows after each knot, and each row's share in the next."""
        count = np.diff(self.x.searchsorted(self.knots[1:-1]), prepend=0, append=len(self.x))
        right = self.x - self.knots[:-1].repeat(count)
        right /= np.diff(self.knots).repeat(count)
        return count, right

    @cached_property
    def line(self) -> csr_array:
        count, right = self.spans
        return _line_matrix(
            np.arange(len(count), dtype=np.int32).repeat(count), right, len(self.knots)
        )

    def plain(self, factors: list[Ints]) -> Nuisance:
        """The same line, with no groups and no priors."""
        plain = Nuisance(self.x, self.knots, factors, None, False)
        vars(plain).update(spans=self.spans, line=self.line)
        return plain

    def line_gram(self, weight: Floats) -> Floats:
        """The line's weighted cross-products."""
        count, right = self.spans
        sums, starts = np.zeros((3, len(count) + 2)), (count.cumsum() - count)[count > 0]
        for own in sums:
            own[1:-1][count > 0] = np.add.reduceat(weight, starts)
            weight = weight * right
        # From the sums of 1, r and r² to those of (1 - r)², r (1 - r) and r².
        sums[:2] = sums[0] - 2 * sums[1] + sums[2], sums[1] - sums[2]
        beside = np.diag(sums[1, 1:-1], 1)
        return np.diag(sums[0, 1:] + sums[2, :-1]) + beside + beside.T

    @cached_property
    def own_knots(self) -> Floats:
        return np.unique(np.quantile(self.knots, np.linspace(0, 1, _OWN_KNOTS), method="nearest"))

    @cached_property
    def own_lines(self) -> csr_array:
        if self.groups is None:
            return csr_array((len(self.x), 0))
        line, size = line_basis(self.x, self.own_knots), len(self.own_knots)
        places = line.indices + size * np.repeat(self.groups, 2)
        return csr_array(
            (line.data, places, line.indptr), (len(self.x), size * (self.groups.max() + 1))
        )

    @cached_property
    def others(self) -> csr_array:
        parts = [self.own_lines, *map(indicators, self.factors)]
        return csr_array(hstack(parts, "csr")) if self.factors else self.own_lines

    @cached_property
    def line_prior(self) -> Floats:
        """The precision of the heights at the knots."""
        if not self.penalised:
            return np.zeros((len(self.knots),) * 2)
        steps, width = np.diff(np.eye(len(self.knots)), axis=0), np.diff(self.knots)[:, None]
        bends = np.diff(steps / width, axis=0) * np.minimum(width[1:], width[:-1])
        return bends.T @ bends / _BEND_SD**2 + steps.T @ steps / _STEP_SD**2

    @cached_property
    def others_prior(self) -> csr_array:
        if not (self.penalised and self.others.shape[1]):
            return csr_array((self.others.shape[1],) * 2)
        size, n_own = len(self.own_knots), self.own_lines.shape[1]
        steps = np.diff(np.eye(size), axis=0)
        levels = diags_array(np.full(self.others.shape[1] - n_own, EFFECT_SD**-2))
        blocks = [steps.T @ steps / _OWN_STEP_SD**2] * (n_own // size) + [levels]
        return csr_array(block_diag(blocks, "csr"))


class Solution(NamedTuple):
    """Coefficients of the line, of `Nuisance.others` and of the columns."""

    heights: Floats
    others: Floats
    columns: Floats


class Sweep:
    """The normal equations, from which the levels, the others and the line are removed in turn.

    Attributes
    ----------
    gram
        The cross-products of the line and the columns, less what the levels and others explain.
    on_line, on_others
        The regression of the columns on the line and on the others.
    information
        What is left of the columns' cross-products, with any `prior` precisions.
    """

    def __init__(
        self,
        nuisance: Nuisance,
        columns: Floats,
        weight: Floats,
        levels: Levels | None,
        prior: Floats | float = 0,
    ) -> None:
        self.nuisance, self.weight, self.levels = nuisance, weight, levels
        line, others, k = nuisance.line, nuisance.others, len(nuisance.knots)
        self.line_gram, mixed = nuisance.line_gram(weight), scaled_rows(weight, line).T @ columns
        gram = np.block([[self.line_gram, mixed], [mixed.T, gram_of(columns, weight)]])
        self.squares = gram.diagonal()[k:].copy()
        if levels is not None:
            totals = [self._totals(own) for own in (line, columns)]
            mixed = dense(totals[0].T @ totals[1])
            gram -= np.block([[gram_of(totals[0]), mixed], [mixed.T, gram_of(totals[1])]])
        self._shares: Floats = np.empty((0, len(gram)))
        if others.shape[1]:
            weighted = scaled_rows(weight, others).T
            own, mixed = weighted @ others, np.c_[dense(weighted @ line), weighted @ columns]
            diagonal = own.diagonal() + 1e-6 * weight.mean()
            own = own + nuisance.others_prior + diags_array(_RIDGE * diagonal)
            if levels is not None:
                shared = self._totals(others)
                own = (own if issparse(shared) else dense(own)) - shared.T @ shared
                mixed -= np.hstack([dense(shared.T @ part) for part in totals])
            self._solve_others = solver_of(own)
            self._shares = self._solve_others(mixed)
            gram -= mixed.T @ self._shares
        self.gram, self.mass = (gram + gram.T) / 2, self.line_gram.sum(axis=0)
        # What the levels or the groups' own lines hold too is kept out of the line.
        shared = np.ones((k, int(levels is not None or nuisance.groups is not None)))
        if nuisance.groups is not None and not nuisance.penalised:
            shared = dense(line_basis(nuisance.knots, nuisance.own_knots))
        self._inverse: Floats | None = None
        self._ridge = _RIDGE * (self.mass + 1e-6 * self.mass.mean())
        if shared.size or others.shape[1]:
            loads = self.line_gram @ shared
            settled = loads @ np.linalg.solve(shared.T @ loads, loads.T)
            precision = self.gram[:k, :k] + settled + nuisance.line_prior + np.diag(self._ridge)
            self._inverse = np.linalg.inv(precision)
        self.on_line = self._solve_line(self.gram[:k, k:])
        self.on_others = self._shares[:, k:] - self._shares[:, :k] @ self.on_line
        self.information = self.gram[k:, k:] - self.gram[k:, :k] @ self.on_line
        self.information += np.diag(prior + 0 * self.squares)
        self.inverse = pseudo_inverse(self.information, self.squares + prior)

    @property
    def line_inverse(self) -> Floats:
        return self.inverse_alone if self._inverse is None else self._inverse

    @cached_property
    def inverse_alone(self) -> Floats:
        """`line_inverse`, were there no factors."""
        return self._solve_alone(np.eye(len(self.mass)))

    def _solve_line(self, right: Floats) -> Floats:
        return self._solve_alone(right) if self._inverse is None else self._inverse @ right

    def _solve_alone(self, right: Floats) -> Floats:
        """With no factors only near knots are linked."""
        bands = np.zeros((2 + self.nuisance.penalised, len(right)))
        for k, band in enumerate(bands[::-1]):
            band[k:] = self.line_gram.diagonal(k) + self.nuisance.line_prior.diagonal(k)
        bands[-1] += self._ridge
        return solveh_banded(bands, right, check_finite=False)

    def solve(self, gradient: Solution) -> Solution:
        """Newton's step, for the gradient of a likelihood that has taken out the levels."""
        k, others = len(gradient.heights), gradient.others
        on_line = gradient.heights - others @ self._shares[:, :k]
        columns = gradient.columns - others @ self._shares[:, k:] - on_line @ self.on_line
        columns = self.inverse @ columns
        heights = self._solve_line(on_line) - self.on_line @ columns
        if len(others):
            others = (
                self._solve_others(others[:, None])[:, 0] - self._shares @ np.r_[heights, columns]
            )
        return Solution(heights, others, columns)

    def less_levels(self, values: Floats) -> Floats:
        """What the levels leave of a column."""
        return (
            values
            if self.levels is None
            else values - self.levels.loads @ self.levels.fitted(values)
        )

    def residualise(self, columns: Floats) -> Floats:
        """Overwrite the columns with what all else leaves of them, and give the levels' table."""
        line, others = self.nuisance.line, self.nuisance.others
        table: Floats = np.empty(0)
        for part in _large_chunks(*columns.shape):
            columns[part] -= _some_rows(line, part) @ self.on_line
            if others.shape[1]:
                columns[part] -= _some_rows(others, part) @ self.on_others
        if self.levels is not None:
            table = self.levels.fitted(columns)
            for part in _large_chunks(*columns.shape):
                columns[part] -= _some_rows(self.levels.loads, part) @ table
        return table

    def height_sandwich(self, scores: csr_array) -> Floats:
        """The heights' covariance from scores, one column a cluster, if the effects were known."""
        line, others, levels = self.nuisance.line, self.nuisance.others, self.levels
        assert levels is not None
        shares = self._shares[:, : line.shape[1]]
        explained = dense(levels.totals(line))
        if others.shape[1]:
            explained -= levels.totals(others) @ shares
        table = levels.table(explained / levels.weight[:, None])
        totals = [csr_array(scores.T @ own) for own in (line, others, levels.loads)]
        meat = sum(
            gram_of(totals[0][part] - totals[1][part] @ shares - totals[2][part] @ table)
            for part in chunks(scores.shape[1])
        )
        return self.line_inverse @ meat @ self.line_inverse

    def covariance_of(self, contrasts: Floats) -> Floats:
        """That of some columns of contrasts of the others, with the columns' effects known."""
        through_line = contrasts.T @ self._shares[:, : len(self.mass)]
        return (
            contrasts.T @ self._solve_others(contrasts)
            + through_line @ self.line_inverse @ through_line.T
        )

    def _totals(self, columns: Any) -> Any:
        """The levels' totals, over the root of their weights."""
        assert self.levels is not None
        totals, scale = self.levels.totals(columns), self.levels.weight[:, None] ** -0.5
        return csr_array(totals * scale) if issparse(totals) else totals * scale


def is_mostly_empty(columns: Any) -> bool:
    """Whether a sparse product would be the quicker."""
    return bool(issparse(columns) and columns.nnz < 0.05 * np.prod(columns.shape))


def gram_of(columns: Any, weight: Floats | None = None) -> Floats:
    """The cross-products of dense or sparse columns, under any non-negative weights."""
    if is_mostly_empty(columns):
        return dense(columns.T @ columns)
    gram = np.zeros((columns.shape[1],) * 2)
    weight = weight if weight is not None and (weight != 1).any() else None
    for part in chunks(columns.shape[0]):
        block = dense(columns[part])
        if weight is not None:
            block = block * np.sqrt(weight[part, None])
        gram += block.T @ block
    return gram


def pseudo_inverse(information: Floats, squares: Floats) -> Floats:
    """Leaves out the combinations of columns of which only round-off is left."""
    scale = np.sqrt(np.outer(squares, squares)) + 1e-300
    strength, directions = np.linalg.eigh(information / scale)
    kept = strength > 100 * _RIDGE
    return (directions[:, kept] / strength[kept]) @ directions[:, kept].T / scale


def _large_chunks(n_rows: int, n_columns: int) -> list[slice]:
    step = (1 << 18) // (n_columns + 1) + 1
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def _some_rows(matrix: csr_array, part: slice) -> csr_array:
    """``matrix[part]``, without a copy."""
    if part.stop - part.start == matrix.shape[0]:
        return matrix
    starts = matrix.indptr[part.start : part.stop + 1]
    own = slice(starts[0], starts[-1])
    shape = len(starts) - 1, matrix.shape[1]
    return csr_array((matrix.data[own], matrix.indices[own], starts - starts[0]), shape)


def scaled_rows(weight: Floats, matrix: csr_array) -> csr_array:
    """Weight the rows of a matrix that has as many entries in each."""
    return each_entry(matrix, lambda own: own * weight.repeat(matrix.nnz // len(weight)))
