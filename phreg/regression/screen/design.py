"""What all the responses share: cells, windows, and the maps from the rows to means and squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints, indicators
from phreg.inputs.columns import CannotFit
from phreg.inputs.limits import check_size
from phreg.regression.covariance.designs import CellInfluence
from phreg.regression.curve.support import Support
from phreg.regression.data import RegressionData
from phreg.regression.multiscale.windows import Windows
from phreg.regression.working.effects import Effects
from phreg.regression.working.resolution import number_of_cells
from phreg.regression.working.rows import prepare
from phreg.regression.working.sweep import pseudo_inverse
from phreg.smoothing.cells import Cells
from phreg.smoothing.splines import spline_basis

# The curve's stand-in takes at most this share of the rows (benchmarks/screen.py).
_CURVE_SHARE, _MOST_COLUMNS = 0.4, 40


class Effect(NamedTuple):
    """The covariates' `terms`, and the matrices that take a response to their coefficients."""

    terms: Effects
    weights: Floats
    slopes: Floats
    levels: Sequence[Floats]


@dataclass(frozen=True, eq=False)
class SharedDesign:
    """The noise has one or more components: the rows', and with clusters their levels and slopes.

    All matrices take rows in the caller's order.

    Attributes
    ----------
    to_cells
        The matrix that takes a response to its adjusted cell means.
    fixed, random
        Orthonormal columns for the weighted rows: those of the model, and those that each further
        component adds in turn. What they all leave is the rows' own noise.
    df
        Those of each component's mean square.
    loads
        For each component, a matrix whose rows are the cells' loads on it.
    to_components
        The matrix that takes the expected mean squares to the components' variances.
    """

    data: RegressionData
    cells: Cells
    windows: Windows
    support: Support
    to_cells: Floats
    root: Floats
    fixed: Floats
    random: list[Floats]
    df: Floats
    loads: list[Floats]
    to_components: Floats
    effect: Effect

    @classmethod
    def of(cls, data: RegressionData) -> SharedDesign:
        """The response of `data` is not read, so x and the covariates alone choose the terms."""
        prepared, n = prepare(replace(data, y=np.zeros(len(data.x)))), len(data.x)
        n_cells, model = number_of_cells(prepared), prepared.model
        cells, rows = prepared.cells(n_cells), np.argsort(data.by_x[1])
        weight, cell = prepared.rows.w[rows], cells.expand(np.arange(len(cells)))[rows]
        averaging = CellInfluence(cells, prepared.rows.w).influence(np.arange(n), np.ones(n))
        averaging = averaging.toarray()[rows].T

        terms = Effects(*np.empty((2, 0))) if model is None else model.effects
        parts = [np.empty((n, 0)) if data.covariates is None else terms.columns(data.covariates)]
        n_levels = sum(len(own.levels) for own in data.absorbed)
        n_levels += 0 if data.clusters is None else 2 * data.clusters.max()
        check_size(
            n * (parts[0].shape[1] + n_levels + len(cells)), "rows times columns of the design"
        )
        parts += [indicators(own.codes).toarray() for own in data.absorbed]
        columns, root = np.hstack(parts), np.sqrt(weight)
        means, columns = columns.mean(axis=0), columns - columns.mean(axis=0)

        curve = _orthonormal(root[:, None] * _curve(data.x, cells, cell, n - columns.shape[1]))
        own = _less(root[:, None] * columns, curve)
        to_weights = pseudo_inverse(own.T @ own, weight @ columns**2) @ own.T * root
        fixed = np.c_[curve, _orthonormal(own, weight @ columns**2)]
        components = _cluster_columns(data, root)
        random: list[Floats] = []
        for loads in components:
            random.append(
                _orthonormal(_less(loads, np.hstack([fixed, *random])), (loads**2).sum(0))
            )
        # Absorbed clusters, or those with one row, leave a component nothing of its own.
        left = n - fixed.shape[1] - np.cumsum([0, *(own.shape[1] for own in random)])
        kept = [k for k, own in enumerate(random) if own.shape[1] and left[k + 1] > 0]
        random, components = [random[k] for k in kept], [components[k] for k in kept]
        df = np.array(
            [
                n - fixed.shape[1] - sum(own.shape[1] for own in random),
                *(own.shape[1] for own in random),
            ]
        )
        if df[0] < 1:
            raise CannotFit("The covariates leave no degrees of freedom for the noise. Use fewer.")

        expected = np.eye(len(df))  # Henderson's (1953) third method
        expected[:, 0] = 1
        for k, own in enumerate(random, 1):
            expected[k, 1:] = [np.square(own.T @ loads).sum() / df[k] for loads in components]
        to_cells = averaging - (averaging @ columns) @ to_weights
        weights, *levels = np.split(to_weights, np.cumsum([own.shape[1] for own in parts])[:-1])
        terms = replace(terms, weights=means[: len(weights)])
        slopes = np.empty((0, len(weights))) if model is None else model.slopes
        return cls(
            data,
            cells,
            Windows.of(cells, n_cells).with_line(),
            Support.of(cells, prepared.masses),
            to_cells,
            root,
            fixed,
            random,
            df * 1.0,
            [1 / root[:, None], *(own / root[:, None] for own in components)],
            np.linalg.inv(expected),
            Effect(terms, weights, slopes, levels),
        )

    def reduce(self, y: Floats) -> tuple[Floats, Floats]:
        """The cell means and the mean squares of responses, one a column."""
        mean = y.mean(axis=0)
        y = y - mean
        means = self.to_cells @ y + mean
        y *= self.root[:, None]
        total = np.einsum("ij,ij->j", y, y)
        fitted = [np.square(own.T @ y).sum(axis=0) for own in (self.fixed, *self.random)]
        squares = np.array([np.maximum(total - sum(fitted), 1e-14 * total), *fitted[1:]])
        return means, squares / self.df[:, None]

    def factors(self, maps: Floats) -> list[Floats]:
        """For each component, a factor of the covariance that it gives linear maps of the rows."""
        return [maps * self.loads[0].T, *(maps @ own for own in self.loads[1:])]

    def components(self, squares: Floats) -> Floats:
        """Their variances, from their mean squares."""
        return np.maximum(self.to_components @ squares, 0)


def _curve(x: Floats, cells: Cells, cell: Ints, room: int) -> Floats:
    """Each cell's own mean if the rows can spare that, and else a spline."""
    if (cells.lower == cells.upper).all() and 2 * len(cells) <= room:
        return indicators(cell).toarray()
    size = int(np.clip(_CURVE_SHARE * room, 2, min(len(cells), _MOST_COLUMNS)))
    return np.asarray(spline_basis(cells.x, size)(x))


def _cluster_columns(data: RegressionData, root: Floats) -> list[Floats]:
    """Each cluster's level, and its slope along the ranks of x."""
    if data.clusters is None:
        return []
    levels, rank = indicators(data.clusters).toarray(), np.sort(data.x).searchsorted(data.x)
    return [levels * own[:, None] for own in (root, root * (rank - rank.mean()) / rank.std())]


def _less(columns: Floats, basis: Floats) -> Floats:
    return columns - basis @ (basis.T @ columns)


def _orthonormal(columns: Floats, squares: Floats | None = None) -> Floats:
    """A basis of what is more than round-off in columns that had the sums of `squares`."""
    squares = np.square(columns).sum(axis=0) if squares is None else squares
    basis, strength, _ = np.linalg.svd(columns / np.sqrt(squares + 1e-300), full_matrices=False)
    return basis[:, strength > 1e-5]
