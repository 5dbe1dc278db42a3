"""Covariates whose effect is not straight: f(Σ gⱼ(zⱼ)), with natural cubic splines f and gⱼ."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri

from phreg._arrays import Floats, chunks

_ROWS_BEYOND_THE_KNOTS = 5


def spline_knots(values: Floats, size: int | None = None) -> Floats:
    """Knots evenly spaced in normal scores, so that they follow a tail; more for more rows."""
    n = len(values)
    size = size or int(np.clip(round(np.log(n) - 1.3), 3, 9))
    reach = min(-ndtri(min(_ROWS_BEYOND_THE_KNOTS / n, 0.1)), size / 2.5)
    ordered = np.sort(values)
    knots = np.unique(
        ordered[np.round(ndtr(np.linspace(-reach, reach, size)) * (n - 1)).astype(int)]
    )
    if len(knots) < size:  # a point mass, such as zero, has taken several
        knots = np.unique(
            np.quantile(np.unique(ordered), np.linspace(0, 1, size), method="nearest")
        )
    return knots


def curved(values: Floats, knots: Floats, order: int = 0) -> Floats:
    """The columns that turn a line into a natural cubic spline; with `order` 1, their slopes."""
    width, columns = knots[-1] - knots[0], np.empty((len(values), len(knots) - 2))
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    mix = np.vstack((np.eye(len(share)), -share, share - 1)) * (1, 3)[order] / width**2
    for part in chunks(len(values)):
        powers = beyond = np.maximum(values[part] - knots[:, None], 0)
        for _ in range(2 - order):
            powers = powers * beyond
        columns[part] = powers.T @ mix
    return columns


@dataclass(frozen=True, eq=False)
class Index:
    """The joint effect's bend, linearised around `link` of the columns times `direction`.

    The `pivot` column's coefficient is held, which fixes the scale of the index.
    """

    direction: Floats
    pivot: int
    knots: Floats
    link: Floats

    def spline(self, t: Floats, order: int = 0) -> Floats:
        """The spline's columns at the index t, or with `order` 1 their slopes."""
        return np.c_[np.ones_like(t) if order else t, curved(t, self.knots, order)]


@dataclass(frozen=True, eq=False)
class Bends:
    """The `knots` of each bent covariate, by its position, and any bend of their joint effect."""

    knots: dict[int, Floats] = field(default_factory=dict)
    index: Index | None = None

    def __bool__(self) -> bool:
        return bool(self.knots or self.index)

    def columns(self, centred: Floats) -> Floats:
        """The columns in which the covariates' effect is linear."""
        additive = self._additive(centred)
        if (index := self.index) is None:
            return additive
        t = additive @ index.direction
        free = np.delete(additive, index.pivot, axis=1)
        return np.c_[index.spline(t), free * (index.spline(t, 1) @ index.link)[:, None]]

    def gain(self, centred: Floats) -> Floats:
        """The slope of the joint effect at each row."""
        if (index := self.index) is None:
            return np.ones(len(centred))
        return index.spline(self._additive(centred) @ index.direction, 1) @ index.link

    def with_covariates(self, centred: Floats, positions: list[int]) -> Bends:
        """Let more covariates bend, if they have three distinct values."""
        more = {j: k for j in positions if len(k := spline_knots(centred[:, j])) >= 3}
        if (index := self.index) is not None:
            added = sum(len(knots) - 2 for knots in more.values())
            index = replace(index, direction=np.pad(index.direction, (0, added)))
        return Bends(self.knots | more, index)

    def with_index(self, centred: Floats, coefficients: Floats) -> Bends:
        """Let the joint effect bend, starting from the additive fit."""
        additive = self._additive(centred)
        knots = spline_knots(additive @ coefficients)
        pivot = int(np.argmax(np.abs(coefficients * additive.std(axis=0))[: centred.shape[1]]))
        return Bends(self.knots, Index(coefficients, pivot, knots, np.eye(len(knots) - 1)[0]))

    def refined(self, centred: Floats, coefficients: Floats) -> Bends:
        """Take a Gauss-Newton step of the index, of at most half its spread."""
        index = self.index
        assert index is not None
        additive, step = self._additive(centred), coefficients[len(index.link) :]
        step = np.insert(step, index.pivot, 0)
        step /= max(1, 2 * np.std(additive @ step) / np.std(additive @ index.direction))
        t = additive @ (index.direction + step)
        moved = replace(index, direction=index.direction + step, knots=spline_knots(t))
        spline, effect = moved.spline(t), self.columns(centred) @ coefficients
        spline -= spline.mean(axis=0)
        link = np.linalg.lstsq(spline.T @ spline, effect @ spline, rcond=1e-13)[0]
        return Bends(self.knots, replace(moved, link=link))

    def _additive(self, centred: Floats) -> Floats:
        bent = [curved(centred[:, j], knots) for j, knots in self.knots.items()]
        return np.column_stack((centred, *bent)) if bent else centred
