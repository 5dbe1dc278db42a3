"""The covariates' columns: each as it is, natural splines of some, and a bend of their sum."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from phreg._arrays import Floats, chunks


@dataclass(frozen=True, eq=False)
class Spline:
    """Natural cubic splines through `values` at the `knots`, one a column.

    A `spike` is a value that many rows share, and adds its indicator.
    """

    knots: Floats
    values: Floats
    spike: float = np.nan

    @classmethod
    def basis(cls, knots: Floats, spike: float = np.nan) -> Spline:
        """The B-splines that make a line a natural spline. Each is zero at both outer knots."""
        values, first, last = _b_splines(knots)
        inner = values[:, 2:-2].copy()
        inner[:, 0] -= values[:, 1] * first
        inner[:, -1] -= values[:, -2] * last
        return cls(knots, inner, spike)

    @property
    def width(self) -> int:
        return self.values.shape[1] + int(not np.isnan(self.spike))

    def __call__(self, z: Floats, order: int = 0) -> Floats:
        """The columns at z, or with `order` 1 their slopes."""
        knots = self.knots[:, None]
        # How far z has come through each span needs no search, and makes the spline one product.
        reached = np.empty((3 * len(knots), len(z)))
        linear, square, cube = reached[3:].reshape(3, len(knots) - 1, len(z))
        np.subtract(z, knots[:-1], out=linear)
        linear *= 1 / (knots[1:] - knots[:-1])
        np.square(linear.clip(0, 1, out=linear), out=square)
        np.multiply(linear, square, out=cube)
        reached[0], reached[1], reached[2] = 1, (z - knots[0]).clip(max=0), (z - knots[-1]).clip(0)
        columns = reached.T @ self._pieces[order]
        return columns if np.isnan(self.spike) else np.c_[columns, z == self.spike]

    @cached_property
    def _pieces(self) -> list[Floats]:
        """For values and for slopes: that at the first knot, and what each tail and span adds."""
        values, width = self.values, np.diff(self.knots)[:, None]
        chord, bend = np.diff(values, axis=0) / width, np.zeros_like(values)
        beside = np.diag(width[1:-1, 0], 1)
        equations = np.diag(2 * (width[1:] + width[:-1])[:, 0]) + beside + beside.T
        bend[1:-1] = np.linalg.solve(equations, 3 * np.diff(chord, axis=0))  # half of each f″
        square, cube = bend[:-1] * width, np.diff(bend, axis=0) * width / 3
        linear = chord - square - cube
        tails = np.array([linear[0], linear[-1] + 2 * square[-1] + 3 * cube[-1]])
        return [
            np.concatenate((values[:1], tails, linear * width, square * width, cube * width)),
            np.concatenate((linear[:1], 0 * tails, 2 * square, 3 * cube, 0 * cube)),
        ]


def _b_splines(knots: Floats) -> tuple[Floats, float, float]:
    """The cubic B-splines at their knots, and at each end the third's f″ over the second's."""
    t, k = np.concatenate((knots[[0, 0]], knots, knots[[-1, -1]])), np.arange(len(knots))
    far_before, before, here, after, far_after = (t[j : j + len(k)] for j in range(5))
    values = np.zeros((len(k), len(k) + 2))
    values[k, k] = (after - here) / (after - far_before) * (after - here) / (after - before)
    values[k, k + 2] = (here - before) / (far_after - before) * (here - before) / (after - before)
    values[k, k + 1] = 1 - values.sum(axis=1)
    first, last = knots[1:3] - knots[0], knots[-1] - knots[-2:-4:-1]
    return values, -first[0] / first.sum(), -last[0] / last.sum()


@dataclass(frozen=True, eq=False)
class Index:
    """A bend of the joint effect t, which is the additive columns times `direction`.

    Its columns are a `spline` of t, and the slope of `gain` at t times the columns times `across`.
    """

    direction: Floats
    spline: Spline
    gain: Spline
    across: Floats

    def __call__(self, additive: Floats) -> Floats:
        t = additive @ self.direction
        return np.c_[self.spline(t), additive @ self.across * self.gain(t, 1)]


@dataclass(frozen=True, eq=False)
class Terms:
    """The spline of each `bent` covariate, by its position, and any bend of their joint effect."""

    bent: dict[int, Spline] = field(default_factory=dict)
    index: Index | None = None

    def spans(self, n_covariates: int) -> dict[int, slice]:
        """Where each spline lies among the columns."""
        ends = n_covariates + np.cumsum([0, *(own.width for own in self.bent.values())])
        return {j: slice(*ends[k : k + 2]) for k, j in enumerate(self.bent)}

    def columns(self, centred: Floats, spare: int = 0) -> Floats:
        """The columns in which the covariates' effect is linear, and `spare` ones of zeros."""
        (n, q), index = centred.shape, self.index
        p = q + sum(own.width for own in self.bent.values())
        joint = 0 if index is None else index.spline.width + index.across.shape[1]
        columns, spans = np.zeros((n, p + joint + spare)), self.spans(q)
        for part in chunks(n):
            columns[part, :q] = centred[part]
            for j, spline in self.bent.items():
                columns[part, spans[j]] = spline(centred[part, j].copy())
            if index is not None:
                columns[part, p : p + joint] = index(columns[part, :p])
        return columns
