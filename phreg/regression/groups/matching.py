"""Cutting two groups into common cells, and comparing their means at like x."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints, run_starts
from phreg.inputs.columns import CannotFit
from phreg.regression.covariance.moments import root_of
from phreg.regression.curve.support import Support
from phreg.regression.data import FEWEST_DISTINCT
from phreg.regression.working.resolution import number_of_cells
from phreg.regression.working.rows import Prepared, cut_alike
from phreg.regression.working.sweep import gram_of, scaled_rows
from phreg.smoothing.cells import Cells
from phreg.smoothing.splines import spline_basis

_MOST_COEFFICIENTS = 150
_EFFICIENCY, _ENOUGH_ROWS = 0.88, 2  # a cell of 2 to 1 keeps eight ninths of its information


class NoOverlap(CannotFit):
    """Two groups share too little of x."""


class Matched(NamedTuple):
    """The rows that two groups share x on, and each group's rows among them with their cells."""

    rows: Ints
    both: Prepared
    members: list[Ints]
    parts: list[Prepared]
    cells: list[Cells]
    resolution: int

    @property
    def side(self) -> Floats:
        """A half for the first group's rows, and minus a half for the second's."""
        side = np.full(len(self.rows), -0.5)
        side[self.members[0]] = 0.5
        return side

    def gap(self, columns: Floats | csr_array) -> Floats:
        """The first group's cell means of some columns of all the rows, less the second's."""
        first, second = (
            cells.means(part.rows, columns[own])
            for cells, part, own in zip(self.cells, self.parts, self.members, strict=True)
        )
        return (first - second).toarray() if isinstance(columns, csr_array) else first - second


def match(tables: list[Prepared], groups: list[list[Ints]]) -> list[Matched]:
    """Cut each table's two groups into common cells, where both have data."""
    found = [_shared_rows(*own) for own in zip(tables, groups, strict=True)]
    _, both, members, _ = found[0]
    resolution = number_of_cells(both)
    fine = Cells.of(both.rows, resolution)
    cells = Cells.cut(both.rows, fine.start[_starts(fine, both, members) or [0]])
    try:
        cuts = cut_alike([part for *_, parts in found for part in parts], cells)
    except CannotFit:
        raise NoOverlap from None
    return [Matched(*own, cuts[2 * k : 2 * k + 2], resolution) for k, own in enumerate(found)]


def _shared_rows(
    joint: Prepared, groups: list[Ints]
) -> tuple[Ints, Prepared, list[Ints], list[Prepared]]:
    supports = [Support.of(Cells.of(joint.take(own).rows, 160)) for own in groups]
    x = joint.rows.x
    kept = [own[other.holds(x[own])] for own, other in zip(groups, supports[::-1], strict=True)]
    if min(len(run_starts(x[own])) for own in kept) < FEWEST_DISTINCT:
        raise NoOverlap
    rows = np.sort(np.concatenate(kept), kind="stable")
    place = np.empty(len(x), int)
    place[rows] = np.arange(len(rows))
    both = joint.take(rows)
    members: list[Ints] = [place[own] for own in kept]
    return rows, both, members, [both.take(own) for own in members]


def _starts(fine: Cells, both: Prepared, members: list[Ints]) -> list[int]:
    """Join fine cells until they hold both groups, and if that takes few rows, in proportion."""
    of_row = fine.expand(np.arange(len(fine)))
    weights = [np.bincount(of_row[own], both.rows.w[own], len(fine)) for own in members]
    counts = [np.bincount(of_row[own], None, len(fine)) for own in members]
    totals = np.sum(weights, axis=1)
    # Under a link a mean needs about an event, as in a single fit.
    least, balance = np.minimum(1, totals / 16) * both.linked, totals.prod() / totals.sum() ** 2
    starts, held = [0], np.zeros(4)
    for k, own in enumerate(np.transpose([*weights, *counts])):
        first, second, *rows = held = held + own
        in_proportion = first * second >= _EFFICIENCY * balance * (first + second) ** 2
        if first > least[0] and second > least[1] and (in_proportion or min(rows) >= _ENOUGH_ROWS):
            starts, held = [*starts, k + 1], np.zeros(4)
    return starts[:-1]


def differences(matched: Matched) -> tuple[Cells, Floats]:
    """The differences of the cell means, and a factor of what aligning them adds under unit noise.

    Within a cell the groups have different x, so a spline of their common curve is taken out.
    """
    rows, (first, second), side = matched.both.rows, matched.cells, matched.side
    distinct = rows.x[run_starts(rows.x)]
    size = int(np.clip(min(np.sqrt(matched.both.size), len(distinct) / 2), 2, _MOST_COEFFICIENTS))
    spline = spline_basis(distinct, size)
    # With no check of the bounds, which x cannot pass and which scipy makes in a Python loop.
    basis = csr_array(spline.design_matrix(rows.x, spline.t, spline.k, extrapolate=True))
    weighted, own = scaled_rows(rows.w, basis).T, np.c_[_own_terms(rows.x, side), rows.y]
    products = np.r_[weighted @ own, gram_of(own, rows.w)[:-1]]
    gram = np.c_[np.r_[(weighted @ basis).toarray(), products[:size, :-1].T], products[:, :-1]]
    inverse = np.linalg.inv(gram + np.diag(1e-10 * gram.diagonal() + 1e-20))[:size]
    offsets = matched.gap(basis)
    y = first.y - second.y - offsets @ inverse @ products[:, -1]
    cells = Cells(
        first.start + second.start,
        first.count + second.count,
        1 / (1 / first.weight + 1 / second.weight),
        (first.x + second.x) / 2,
        y,
        np.minimum(first.lower, second.lower),
        np.maximum(first.upper, second.upper),
    )
    aligned = np.abs(offsets).max() < 1e-9
    return cells, np.empty((len(y), 0)) if aligned else offsets @ root_of(inverse[:, :size])


def _own_terms(x: Floats, side: Floats) -> Floats:
    """A quadratic in x for the difference."""
    u = (x - x.mean()) / x.std()
    return np.transpose([side, side * u, side * u * u])
