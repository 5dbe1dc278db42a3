"""The validated data of a regression."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats, Ints, ReadOnlyArrays, sort_with_order
from phreg.inputs.axis import Axis
from phreg.inputs.columns import (
    CannotFit,
)
from phreg.inputs.design import ArrayDesign, Factor, FormulaDesign
from phreg.inputs.imputed import unlike
from phreg.inputs.limits import check_size
from phreg.inputs.outcome import (
    FEWEST_ROWS,
)
from phreg.inputs.survey import Sampling
from phreg.inputs.weights import Weighting
from phreg.regression.families import Family, Gaussian

FEWEST_DISTINCT = 3


@dataclass(frozen=True, eq=False)
class RegressionData(ReadOnlyArrays):
    """The usable rows of a regression, in the caller's order.

    `time` orders the rows. It is declared by ``time=``, or else comes from a dated index.
    `flexibility` is the df of each covariate's effect. For a Cox model y is the event,
    and the row is at risk after `entry` and until `exit`. `adjusted_for` names the covariates'
    variables, and `terms` the term of each of their columns. New rows give their exposure in
    `exposure_column`, if that is known. A survey's `clusters` are the PSUs of its `sampling`.
    Imputed data are the first table, with the further `imputations`.
    """

    y: Floats
    x: Floats
    covariates: Floats | None
    weights: Floats | None
    clusters: Ints | None
    response: str
    axis: Axis
    covariate_names: tuple[str, ...]
    index: pd.Index
    n_dropped: int
    design: FormulaDesign | ArrayDesign
    time: Floats | None = None
    time_declared: bool = False
    family: type[Family] = Gaussian
    exposure: Floats | None = None
    exposure_column: Any = None
    entry: Floats | None = None
    exit: Floats | None = None
    absorbed: tuple[Factor, ...] = ()
    flexibility: tuple[int, ...] = ()
    adjusted_for: tuple[str, ...] = ()
    weighting: Weighting = "relative"
    terms: tuple[str, ...] = ()
    sampling: Sampling | None = None
    imputations: tuple[RegressionData, ...] = ()

    @property
    def tables(self) -> list[RegressionData]:
        """Each imputed table on its own, or the only one."""
        return [replace(self, imputations=()), *self.imputations] if self.imputations else [self]

    @cached_property
    def by_x(self) -> tuple[Floats, Ints]:
        """Sorted x, and the rows in that order."""
        return sort_with_order(self.x)

    @staticmethod
    def of_tables(tables: list[RegressionData]) -> RegressionData:
        """The reverse. Their columns must be alike, and their x goes on one axis."""
        first, others = tables[0], []
        check_size(len(tables) * len(first.x) * len(first.terms), "rows times covariate columns")
        for number, own in enumerate(tables[1:], 2):
            names = [{*t.covariate_names, *t.axis.levels, t.response} for t in (first, own)]
            if odd := sorted(map(str, names[0] ^ names[1])):
                raise unlike(number, f"has other levels than the first, as in {odd[0]!r}")
            if own.axis != first.axis:
                own = replace(own, x=first.axis.encode(pd.Series(own.axis.decode(own.x))))
            others.append(own)
        return replace(first, imputations=tuple(others))

    def each(self, change: Callable[[RegressionData], RegressionData]) -> RegressionData:
        """Apply a change to every table."""
        first, *others = map(change, self.tables)
        return replace(first, imputations=tuple(others))

    @cached_property
    def is_binary(self) -> bool:
        """Whether the curve, with no link, is a probability."""
        return not self.family.linked and bool(((self.y == 0) | (self.y == 1)).all())

    @property
    def population(self) -> Floats | None:
        """A survey's weights, by which averages describe its population."""
        return None if self.sampling is None else self.weights

    def take(self, rows: Ints) -> RegressionData:
        """Some of the rows, coded as all were."""
        own: Any = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray | pd.Index)
        }
        if self.clusters is not None:
            own["clusters"], kept = pd.factorize(own["clusters"])
            own["sampling"] = self.sampling and self.sampling.take(kept)
        return replace(self, **own, absorbed=tuple(factor.take(rows) for factor in self.absorbed))

    def absorbed_by_role(self) -> list[int]:
        """Their positions. The likelihood takes out the first: the strata, or the largest."""
        sizes = [(not own.is_stratum, -len(own.levels)) for own in self.absorbed]
        return sorted(range(len(sizes)), key=sizes.__getitem__)

    def informative(self) -> tuple[RegressionData, Ints | slice]:
        """Without the sets that tell nothing once they are conditioned out; and the rows kept."""
        if not (self.absorbed and self.family.conditions):
            return self, slice(None)
        k = self.absorbed_by_role()[0]
        sets = self.absorbed[k]
        if (has_contrast := self.family.has_contrast(self.y, sets.codes)).all():
            return self, slice(None)
        if not has_contrast.any():
            raise CannotFit(
                f"{self.response!r} never varies within {sets.name!r}, so nothing can be compared. "
                "Check that column, or pass it as groups=."
            )
        rows = np.flatnonzero(has_contrast[sets.codes])
        own = self.take(rows)
        absorbed = tuple(
            replace(kept, dropped=whole.levels.difference(kept.levels, sort=False))
            for kept, whole in zip(own.absorbed, self.absorbed, strict=True)
        )
        n_dropped = self.n_dropped + len(self.y) - len(rows)
        return replace(own, absorbed=absorbed, n_dropped=n_dropped).checked(), rows

    def checked(self) -> RegressionData:
        """Refuse rows that hold too little for a curve."""
        check_rows(len(self.y), len(self.y) + self.n_dropped, self.family)
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        self.family.check(self.y, weights, self.response)
        if self.sampling is not None and not self.sampling.df:
            raise CannotFit(
                "The survey design has no degrees of freedom, as each stratum has one PSU. Check "
                "which columns are the strata and the PSUs, or join neighbouring strata."
            )
        if not ((self.x > self.x.min()) & (self.x < self.x.max())).any():
            raise CannotFit(
                f"{self.axis.name!r} has fewer than {FEWEST_DISTINCT} distinct values, too few for "
                "a curve. Put a variable with more values first, or mark it with s()."
            )
        return self


def check_rows(n_usable: int, n_rows: int, family: type[Family]) -> None:
    if n_usable < (FEWEST_DISTINCT if family.linked else FEWEST_ROWS):
        raise CannotFit(
            f"Only {n_usable} of {n_rows} rows are usable. "
            f"A fit needs at least {FEWEST_ROWS} complete rows, "
            "or with a family that many trials or events."
        )
