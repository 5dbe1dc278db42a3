"""A sample as its distinct rows, so that a table of counts and its repeated rows are one thing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.inputs.sample import Sample
from phreg.smoothing.domain import Domain
from phreg.smoothing.ties import distinct, rounding_dispersion, spread_ties

_MOST_REPEATS = 200_000


class Points(NamedTuple):
    """Points with no ties, each with its mass and variance, and each column's rounding step."""

    values: Floats
    mass: Floats
    variance: Floats
    steps: Floats

    def take(self, rows: Ints) -> Points:
        return Points(self.values[rows], self.mass[rows], self.variance[rows], self.steps)


@dataclass(frozen=True, eq=False)
class Tally:
    """Rows, with how often each was seen. Circular columns are cut at their seam.

    `mass` is their weight and `variance` their squared weight. Both sum to Kish's effective size,
    so that mass varies as a count does. With one column, or any ties, the rows are sorted.
    """

    values: Floats
    count: Floats
    mass: Floats
    variance: Floats
    domain: Domain

    @classmethod
    def of(cls, sample: Sample, domain: Domain) -> Tally:
        return cls.of_rows(domain.cut(sample.values), sample.weights, sample.counts, domain)

    @classmethod
    def of_rows(
        cls,
        values: Floats,
        weights: Floats | None = None,
        counts: Floats | None = None,
        domain: Domain | None = None,
    ) -> Tally:
        (n, d), plain = values.shape, weights is None and counts is None
        domain, columns = domain or Domain.open(d), np.sort(values.T, axis=1)
        if plain and d == 1:
            own, count = distinct(columns[0])
            count = count.astype(float)
            return cls(own[:, None], count, count, count, domain)
        if plain and (np.diff(columns) > 0).all():
            return cls(values, np.ones(n), np.ones(n), np.ones(n), domain)
        order = np.lexsort(values.T[::-1])
        values, count = values[order], np.ones(n) if counts is None else counts[order]
        weight = np.ones(n) if weights is None else weights[order] / weights.max()
        weight *= (count @ weight) / (count @ weight**2)
        if d == 1:
            starts = np.r_[0, distinct(values[:, 0])[1].cumsum()[:-1]]
        else:
            starts = np.flatnonzero(np.r_[True, np.diff(values, axis=0).any(axis=1)])
        totals = (np.add.reduceat(count * weight**power, starts) for power in range(3))
        return cls(values[starts], next(totals), next(totals), next(totals), domain)

    @property
    def size(self) -> float:
        """The effective number of rows."""
        return float(self.mass.sum())

    @cached_property
    def dispersion(self) -> float:
        """The ripple that rounding twice leaves in a single column."""
        if self.values.shape[1] > 1:
            return 1.0
        return rounding_dispersion(self.values[:, 0], self.count)

    def mirrored(self) -> Tally:
        """The same rows negated, in open space."""
        totals = self.count[::-1], self.mass[::-1], self.variance[::-1]
        return Tally(-self.values[::-1], *totals, Domain.open(self.values.shape[1]))

    def spread(self) -> Points:
        """Repeat each row, in proportion if they are very many, and spread the ties."""
        repeats = np.ceil(self.count * min(1, _MOST_REPEATS / self.count.sum())).astype(int)
        values, steps = spread_ties(np.repeat(self.values, repeats, axis=0))
        mass, variance = self.mass / repeats, self.variance * self.count / repeats**2
        return Points(values, np.repeat(mass, repeats), np.repeat(variance, repeats), steps)

    def resampled(self) -> Floats:
        """Rows of equal weight that stand for these: as many as `size`, unless that is vast."""
        if (self.mass == 1).all():
            return self.values
        n = int(np.clip(round(self.size), 8, _MOST_REPEATS))
        reached = (self.mass.cumsum() * (n / self.size) + 0.5).astype(int)
        return self.values.repeat(np.diff(reached, prepend=0), axis=0)
