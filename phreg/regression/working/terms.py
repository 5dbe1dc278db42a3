"""The covariates' columns: each as it is, natural splines of some, and a bend of their sum."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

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
        from scipy.interpolate import BSpline

        ends = knots[[0, -1]]
        splines = BSpline.construct_fast(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)
        values, (first, last) = splines(knots), splines(ends, 2)
        inner = values[:, 2:-2].copy()
        inner[:, 0] -= values[:, 1] * first[2] / first[1]
        inner[:, -1] -= values[:, -2] * last[-3] / last[-2]
        return cls(knots, inner, spike)

    @property
    def width(self) -> int:
        return self.values.shape[1] + int(not np.isnan(self.spike))

    def __call__(self, z: Floats, order: int = 0) -> Floats:
        """The columns at z, or with `order` 1 their slopes."""
        columns = self._pieces(z, order)
        return columns if np.isnan(self.spike) else np.c_[columns, z == self.spike]

    @cached_property
    def _pieces(self) -> Any:
        """Cubics between the knots, and lines beyond them."""
        from scipy.interpolate import PPoly

        knots, values, span = self.knots, self.values, np.ptp(self.knots)
        width = np.diff(knots)[:, None]
        chord, bend = np.diff(values, axis=0) / width, np.zeros_like(values)
        beside = np.diag(width[1:-1, 0], 1)
        equations = np.diag(2 * (width[1:] + width[:-1])[:, 0]) + beside + beside.T
        bend[1:-1] = np.linalg.solve(equations, 3 * np.diff(chord, axis=0))  # half of each f″
        pieces = np.zeros((4, len(knots) + 1, values.shape[1]))
        pieces[0, 1:-1], pieces[1, 1:] = np.diff(bend, axis=0) / (3 * width), bend
        pieces[2, 1:-1] = chord - width * (2 * bend[:-1] + bend[1:]) / 3
        pieces[2, [0, -1]] = pieces[2, 1], chord[-1] + width[-1] * bend[-2] / 3
        pieces[3, 0], pieces[3, 1:] = values[0] - span * pieces[2, 0], values
        ends = knots[:1] - span, knots, knots[-1:] + span
        return PPoly.construct_fast(pieces, np.concatenate(ends), True)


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
        columns = np.empty((n, p + joint + spare))
        for part in chunks(n):
            own = centred[part]
            bends = (spline(own[:, j]) for j, spline in self.bent.items())
            np.concatenate((own, *bends, np.zeros((len(own), joint + spare))), 1, columns[part])
            if index is not None:
                columns[part, p : p + joint] = index(columns[part, :p])
        return columns
