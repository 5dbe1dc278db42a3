"""One table, or several imputed ones, cut into cells under a design; and the claims they bear."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from operator import is_

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats
from phreg.regression.covariance.designs import Independent
from phreg.regression.covariance.estimate import Estimate, design_of, estimate
from phreg.regression.covariance.imputation import mean_cells, pooled
from phreg.regression.covariance.moments import (
    Covariance,
    Moments,
    between_tables,
    pooled_df,
)
from phreg.regression.covariance.rows import RowNoise
from phreg.regression.multiscale.claims import Claims, find_claims
from phreg.regression.multiscale.scores import score_tests
from phreg.regression.multiscale.windows import Windows
from phreg.regression.working.rows import Prepared, cut_alike
from phreg.smoothing.cells import Cells


@dataclass(frozen=True, eq=False)
class Study:
    """Each table's rows, and the design that holds its cells."""

    tables: list[Prepared]
    designs: list[Independent]
    seed: int

    @classmethod
    def of(cls, tables: list[Prepared], cells: Cells, cov_type: str, seed: int) -> Study:
        """From the first table's cells."""
        cuts = zip(tables, cut_alike(tables, cells), strict=True)
        return cls(tables, [design_of(own, RowNoise.of(own, c), cov_type) for own, c in cuts], seed)

    def for_bends(self) -> Study:
        """Under the designs that no straight line added to y would change."""
        designs = [own.for_bends() for own in self.designs]
        return self if all(map(is_, designs, self.designs)) else replace(self, designs=designs)

    def independent(self) -> Study:
        """With the rows taken as independent."""
        return replace(self, designs=[Independent(own.rows) for own in self.designs])

    @cached_property
    def estimate(self) -> Estimate:
        return pooled(self._estimates)

    @cached_property
    def ranked(self) -> Cells:
        """The cells, counted as windows count them."""
        each = zip(self.tables, self._estimates, strict=True)
        return mean_cells([table.ranked(own.cells) for table, own in each])

    def claims(self, windows: Windows, order: int) -> Claims:
        """Find those of slope (`order` 1) or of bend."""
        if not self.tables[0].linked:
            contrasts = windows.slope_contrasts() if order == 1 else windows.bend_contrasts()
            cells, _, covariance, *_ = self.estimate
            return claims_of(windows, contrasts, cells, covariance)
        each = zip(self.tables, self._estimates, strict=True)
        t, moments, contrasts = zip(
            *(score_tests(table, own, windows, order) for table, own in each), strict=True
        )
        return find_claims(
            windows, contrasts[0], _pooled_scores(t, moments), self.estimate.covariance
        )

    @cached_property
    def _estimates(self) -> list[Estimate]:
        return [estimate(*own, self.seed) for own in zip(self.tables, self.designs, strict=True)]


def claims_of(
    windows: Windows, contrasts: csr_array, cells: Cells, covariance: Covariance
) -> Claims:
    """Find the claims that some contrasts of the cell means bear out."""
    z = covariance.moments(contrasts).scores(contrasts @ cells.y)
    return find_claims(windows, contrasts, z, covariance)


def _pooled_scores(t: tuple[Floats, ...], moments: tuple[Moments, ...]) -> Floats:
    """A score test is no contrast of pooled cells, so Rubin's rules apply to its statistic."""
    if len(t) == 1:
        return moments[0].scores(t[0])
    _, df, skewness = np.mean(moments, axis=0)
    variance = 1 + np.square(between_tables(np.array(t))).sum(axis=1)
    df = pooled_df(df, 1 - 1 / variance, len(t))
    return Moments(np.sqrt(variance), df, skewness / variance**1.5).scores(np.mean(t, axis=0))
